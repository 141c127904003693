"""How `label` chooses: candidates are tried on held-out labels, and blended by how they did."""
