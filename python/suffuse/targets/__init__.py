"""The given labels: `Labels`, and all parsing, joining and merging that leads to it."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, because label files need pyarrow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
