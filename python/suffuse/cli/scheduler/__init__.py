"""The commands with --scheduler: workers read and compute, and the result streams through here."""

# First, since it names the extra to install if Dask is missing.
import suffuse.distributed  # noqa: F401
