"""One module per task. Its `JOBS` maps names to functions from `Settings` to a `Comparison`."""

from importlib import import_module
from pkgutil import iter_modules

JOBS = {
    name: job
    for module in iter_modules(__path__)
    for name, job in import_module(f"{__name__}.{module.name}").JOBS.items()
}
