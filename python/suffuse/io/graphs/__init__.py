"""Readers of graph files, which `reader` chooses among, and the writer of GraphML."""
