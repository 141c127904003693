"""Words the library's errors and warnings for the command, from their codes and fields."""

import shlex
from collections.abc import Callable

from suffuse._base.errors import SuffuseError

DRAW_CHECKS = "`suffuse suggest --purpose check`"


def _unlabeled(markers: list[str]) -> str:
    return " ".join(f"--unlabeled {marker!r}" for marker in markers or [""])


def _ambiguous_marker(error: SuffuseError) -> str:
    markers = error.details["markers"]
    others = [marker for marker in markers if marker != error.details["value"]]
    return (
        f"if it means no label, pass {_unlabeled(markers)}; "
        f"if it is a class, pass {_unlabeled(others)}"
    )


def _declare_groups(error: SuffuseError) -> str:
    column = shlex.quote(error.column) if isinstance(error.column, str) else "COLUMN"
    return f"if rows come in groups, such as those of one customer, pass --groups {column}"


def _cover_rows(error: SuffuseError) -> str:
    remedy = f"label the rows of `suffuse suggest`, and a random sample from {DRAW_CHECKS}"
    return remedy if error.details["has_groups"] else f"{remedy}; {_declare_groups(error)}"


def _drift(error: SuffuseError) -> str:
    if error.details["columns"]:
        return str(error.remedy)
    return "label some of them, and if rows come in groups, run `suffuse label` with --groups"


# These replace remedies that name Python's arguments. None means that there is no such option.
_REMEDIES: dict[str, str | Callable[[SuffuseError], str] | None] = {
    "affinity_propagation_not_converged": "raise --damping",
    "ambiguous_class_folder": "pass --class-folder outer or --class-folder inner",
    "ambiguous_dates": "pass --day-first or --month-first",
    "ambiguous_decimal": "say which with --decimal",
    "ambiguous_label_column": (
        "it must have two, the row or node and the label, or a header and -t to name the column "
        "of labels; if it is the output of suggest, fill in its labels first"
    ),
    "ambiguous_marker": _ambiguous_marker,
    "ambiguous_spelling": (
        "pass --spelling exact to keep them apart, or --spelling loose to merge them"
    ),
    "ambiguous_tag_separator": "say which separates them with --tag-separator",
    "ambiguous_tags": lambda error: (
        f"pass --task classes, or --tag-separator {shlex.quote(error.details['separator'])}"
    ),
    "ambiguous_task": "pass --task values or --task classes",
    "broken_constraints": "raise -k",
    "chat_item_too_long": "shorten it, or leave out its longest column with --exclude",
    "chat_rate_limited": "check your quota, or run again later; the answers so far are stored",
    "chat_timeout": "check the server and run again; the answers so far are stored",
    "chat_unsupported_item": "--ask takes texts and tables, so leave out images with --exclude",
    "chat_unusable_replies": "try another --ask-model",
    "doubtful_class_folder": lambda error: (
        f"if it means no label, pass {_unlabeled(error.details['folders'])}; "
        "if it is a class, pass --class-folder outer"
    ),
    "drift": _drift,
    "labels_do_not_cover_rows": _cover_rows,
    "labels_in_groups": _declare_groups,
    "low_recall": "pass --exact, which is slower, or reduce the columns",
    "mixed_units": "convert it to one, or leave it out (--exclude)",
    "names_match_nothing": "describe the classes in the texts' own words, or pass --embed MODEL",
    "needs_classes": "to take each as a class, pass --task classes",
    "no_better_than_chance": (
        "check that the labels line up with the rows, and that similar rows are near each other"
    ),
    "not_converged": None,
    "not_votes": (
        "leave it out, or name the classes with --classes; for one vote a line, name the columns "
        "item, source and label"
    ),
    "one_class": (
        "label rows of a second class too, or use `suffuse suggest --find` to look for more of it"
    ),
    "task_contradicts_lists": "leave out --task",
    "unknown_node_or_header": "if the first line is a header, name its column of labels with -t",
    "unparsable_label": lambda error: (
        f"correct it, or pass --unlabeled {error.details['value']!r} if it means no value"
    ),
}


def for_command(error: SuffuseError) -> SuffuseError:
    """`error` with options and commands where the library names Python's arguments."""
    remedy = _REMEDIES.get(error.code, error.remedy)
    return revised(error, error.problem, remedy(error) if callable(remedy) else remedy)


def revised(error: SuffuseError, problem: str, remedy: str | None) -> SuffuseError:
    """An error or warning of the same type and with the same fields, in other words."""
    fields = {"column": error.column, "row": error.row, **error.details}
    return type(error)(problem, remedy, code=error.code, **fields)
