"""Suffuse lets labels flow over a graph: label many rows, images or nodes from a few."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, so that neither
# `import suffuse` nor `suffuse --help` waits for scikit-learn or a table reader.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
