"""Finds and runs pretrained models, and caches their embeddings."""
