"""Affinity propagation, with optional constraints, manifold distances and sparse messages.

Start reading at `fit.find_exemplars`.
"""
