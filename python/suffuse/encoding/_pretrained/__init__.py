"""Pretrained models: where their files are, how they run, and the cache of what they gave."""
