"""The unlabelled side of the main job: the encoded rows, their graph and their views."""
