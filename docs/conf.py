"""Sphinx's settings for the manual, which `scripts/docs` builds."""

import inspect
from importlib import import_module
from typing import Any

from sphinx.application import Sphinx

import suffuse

project = "Suffuse"
release = suffuse.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
html_theme = "furo"
html_show_copyright = False
# Typographic quotes and dashes would change values such as "auto" and options such as --labels.
smartquotes = False

myst_heading_anchors = 3
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False

PUBLIC_MODULES = ("suffuse", "suffuse.metrics", "suffuse.plot", "suffuse.distributed")
# A name is listed under the package that defines it. A package without a title fails the build.
TITLES = {
    "labelling": "Labelling",
    "targets": "Labelling",
    "llm": "Labelling",
    "encoding": "Labelling",
    "propagate": "Label propagation",
    "graph": "Graphs",
    "io": "Reading files",
    "affinity": "Graphs from features",
    "rank": "Ranking",
    "community": "Communities",
    "cluster": "Clustering",
    "multilabel": "Communities of labels",
    "estimators": "Estimators",
    "metrics": "Metrics",
    "plot": "Plots",
    "distributed": "Dask",
    "_base": "Errors and warnings",
}


def sections_of(module_name: str) -> dict[str, list[str]]:
    """The module's public functions and then its classes, grouped by topic."""
    module = import_module(module_name)
    members = {name: getattr(module, name) for name in module.__all__}
    sections: dict[str, list[str]] = {title: [] for title in TITLES.values()}
    for name in sorted(members, key=lambda name: (inspect.isclass(members[name]), name)):
        if callable(members[name]):
            sections[TITLES[members[name].__module__.split(".")[1]]].append(name)
    return {title: names for title, names in sections.items() if names}


autosummary_context = {"sections": {name: sections_of(name) for name in PUBLIC_MODULES}}


def skip_foreign_member(app: Sphinx, what: str, name: str, member: Any, *_: Any) -> bool | None:
    """Leave out what a class inherits from scikit-learn or from Python's own types."""
    function = getattr(member, "fget", None) or getattr(member, "func", None) or member
    return None if str(getattr(function, "__module__", "")).startswith("suffuse") else True


def hide_result_constructor(
    app: Sphinx, what: str, name: str, member: Any, *_: Any
) -> tuple[str, None] | None:
    """Users receive results and never construct them, so their fields are no parameters."""
    is_result = hasattr(member, "__dataclass_fields__") or hasattr(member, "_fields")
    return ("", None) if what == "class" and is_result else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_foreign_member)
    app.connect("autodoc-process-signature", hide_result_constructor, priority=400)
