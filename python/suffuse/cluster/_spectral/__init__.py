"""Spectral embedding and spectral clustering.

Start reading at `clustering.spectral_clustering`.
"""
