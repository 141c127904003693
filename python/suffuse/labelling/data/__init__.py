"""Everything that does not depend on the labels: the encoded rows, their graph and their views."""
