"""A command's summary: lines on standard error, or one JSON object for scripts."""

import json
import math
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from suffuse._base.errors import SuffuseError
from suffuse.cli.remedies import DRAW_CHECKS, for_command

if TYPE_CHECKING:
    from suffuse.labelling import BlendedLabelling, ClassesModel, Model


class Summary:
    """Prints each fact as soon as it is known, so that a user can stop a misread input early.

    With `as_json` it keeps them for `close`, which prints to standard output if `stdout_is_free`.
    """

    def __init__(self, quiet: bool, as_json: bool, stdout_is_free: bool) -> None:
        self._quiet, self._as_json = quiet or as_json, as_json
        self.is_shown = as_json or not quiet
        self._json_on_stderr = as_json and not stdout_is_free
        self._start = time.perf_counter()
        self._facts: dict[str, Any] = {}
        self._lines: list[dict[str, str]] = []
        self._warnings: list[SuffuseError] = []
        self._error: SuffuseError | None = None

    def add(self, topic: str, text: str, **facts: Any) -> None:
        """Add one line for people, and any `facts` in it for scripts."""
        self.record(**facts)
        self._lines.append({"topic": topic.strip(), "text": text.strip()})
        if not self._quiet:
            _print_error(f"{topic:<10}{text}")

    def record(self, **facts: Any) -> None:
        """Add values for scripts only."""
        self._facts |= _finite(facts)

    def warn(self, warning: object) -> None:
        """Report a warning, even when quiet."""
        self._warnings.append(self._report("warning", warning))

    def fail(self, error: object) -> None:
        """Report why the command stops."""
        self._error = self._report("error", error)

    def finish(self, what: str, path: str | None) -> None:
        """Say what was written where, and how long the command took."""
        seconds = time.perf_counter() - self._start
        destination = path or "standard output"
        self.add("Wrote", f"{what} to {destination}, {seconds:.1f} s in all", output=path)

    def close(self) -> None:
        """Print the JSON object, if one was asked for."""
        if not self._as_json:
            return
        report = {
            "seconds": round(time.perf_counter() - self._start, 3),
            "summary": self._lines,
            "warnings": list(map(str, self._warnings)),
            "warning_details": list(map(_fields, self._warnings)),
            "error": self._error and str(self._error),
            "error_details": self._error and _fields(self._error),
        }
        text = json.dumps(self._facts | report, default=_as_json)
        (_print_error if self._json_on_stderr else show)(text)

    def _report(self, severity: str, cause: object) -> SuffuseError:
        error = for_command(cause) if isinstance(cause, SuffuseError) else SuffuseError(str(cause))
        if not self._json_on_stderr:
            _print_error(f"suffuse: {severity}: {error}")
        return error


def _fields(error: SuffuseError) -> dict[str, Any]:
    names = ("code", "problem", "remedy", "column", "row")
    return {name: getattr(error, name) for name in names} | {"details": _finite(error.details)}


def _finite(values: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN or infinity."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in values.items()
    }


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def show(text: str) -> None:
    """Print to standard output, with the same error handling as any other output."""
    from suffuse._base.files import replacing

    with replacing(None) as file:
        file.write(f"{text}\n".encode())


def _print_error(text: str) -> None:
    """Print to standard error. Control characters from a file must not reach the terminal."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    if sys.stderr is not None:
        with suppress(OSError):  # The result is still wanted if nobody reads the summary.
            print(text, file=sys.stderr)


def describe_method(
    result: "BlendedLabelling | ClassesModel", summary: Summary, basis: str = ""
) -> None:
    """Report the ensemble and its expected accuracy. `basis` says which labels that rests on."""
    describe_blend(result, summary)
    summary.add(
        "Expected",
        expected_accuracy(result, basis),
        sampling=result.sampling,
        expected_accuracy=result.expected_accuracy,
        accuracy_interval=result.accuracy_interval,
    )


def describe_blend(result: "BlendedLabelling | Model[Any]", summary: Summary) -> None:
    """Report the members of the ensemble."""
    summary.add(
        "Method", chosen_blend(result), method=" + ".join(result.blend), blend=dict(result.blend)
    )


def chosen_blend(result: "BlendedLabelling | Model[Any]") -> str:
    """The members of the ensemble with their weights, in words."""
    shares = [f"{share:.0%} {name}" for name, share in result.blend.items() if share >= 0.005]
    return " + ".join(shares) if len(shares) > 1 else next(iter(result.blend), "")


def expected_accuracy(result: "BlendedLabelling | ClassesModel", basis: str = "") -> str:
    """The expected accuracy, in words."""
    if result.expected_accuracy is None or result.accuracy_interval is None:
        return no_estimate("accuracy", result.sampling)
    low, high = result.accuracy_interval
    right = f"{result.expected_accuracy:.1%} right ({low:.1%} to {high:.1%})"
    return f"{right}, by cross-validation{basis}"


def no_estimate(metric: str, sampling: str) -> str:
    """Why `metric` could not be estimated, and the remedy."""
    if sampling == "biased":
        return (
            f"{metric} unknown: no trusted labels are a random sample of the rows; "
            f"label those of {DRAW_CHECKS}"
        )
    return f"{metric} unknown: too few labels to cross-validate"
