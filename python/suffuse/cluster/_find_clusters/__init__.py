"""Clustering that chooses the number of clusters itself, and describes them.

Start reading at `find.find_clusters`.
"""
