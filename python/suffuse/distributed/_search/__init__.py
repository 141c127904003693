"""Neighbour search among rows that are spread over a cluster."""
