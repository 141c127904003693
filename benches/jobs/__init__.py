"""One module per task. Its `JOBS` maps each name to a function from `Settings` to a `Contest`."""

from importlib import import_module
from pkgutil import iter_modules

JOBS = {
    name: job
    for module in iter_modules(__path__)
    for name, job in import_module(f"{__name__}.{module.name}").JOBS.items()
}
