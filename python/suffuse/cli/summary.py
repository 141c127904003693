"""The account that a command gives: lines on standard error, or one JSON object for scripts."""

import json
import math
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from suffuse.labelling import BlendedLabelling, ClassesModel, Model

DRAW_CHECKS = "`suffuse suggest --purpose check`"


class Summary:
    """Prints each fact as soon as it is known, so that a wrong reading can be stopped early.

    With `as_json` it keeps them for `close`, which prints to standard output if `stdout_is_free`.
    """

    def __init__(self, quiet: bool, as_json: bool, stdout_is_free: bool) -> None:
        self._quiet, self._as_json = quiet or as_json, as_json
        self.is_shown = as_json or not quiet
        self._json_on_stderr = as_json and not stdout_is_free
        self._start = time.perf_counter()
        self._facts: dict[str, Any] = {}
        self._lines: list[dict[str, str]] = []
        self._warnings: list[str] = []
        self._error: str | None = None

    def add(self, topic: str, text: str, **facts: Any) -> None:
        """Give one line for people, and any `facts` in it for scripts."""
        self.record(**facts)
        self._lines.append({"topic": topic.strip(), "text": text.strip()})
        if not self._quiet:
            _tell(f"{topic:<10}{text}")

    def record(self, **facts: Any) -> None:
        """Give values to scripts alone."""
        for name, value in facts.items():
            is_undefined = isinstance(value, float) and not math.isfinite(value)
            self._facts[name] = None if is_undefined else value

    def warn(self, message: object) -> None:
        """Give a warning, even when quiet."""
        self._warnings.append(str(message))
        if not self._json_on_stderr:
            _tell(f"suffuse: warning: {message}")

    def fail(self, message: object) -> None:
        """Say why the command stops."""
        self._error = str(message)
        if not self._json_on_stderr:
            _tell(f"suffuse: error: {message}")

    def finish(self, what: str, path: str | None) -> None:
        """Say what was written where, and how long the command took."""
        seconds = time.perf_counter() - self._start
        place = path or "standard output"
        self.add("Wrote", f"{what} to {place}, {seconds:.1f} s in all", output=path)

    def close(self) -> None:
        """Print the JSON object, if one was asked for."""
        if not self._as_json:
            return
        account = {"seconds": round(time.perf_counter() - self._start, 3), "summary": self._lines}
        account |= {"warnings": self._warnings, "error": self._error}
        text = json.dumps(self._facts | account, default=lambda array: array.tolist())
        (_tell if self._json_on_stderr else show)(text)


def show(text: str) -> None:
    """Print to standard output, with the errors of any other output."""
    from suffuse._base.files import replacing

    with replacing(None) as file:
        file.write(f"{text}\n".encode())


def _tell(text: str) -> None:
    """Print to standard error. Control characters from a file must not reach the terminal."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    if sys.stderr is not None:
        with suppress(OSError):  # The result is still wanted if nobody reads the summary.
            print(text, file=sys.stderr)


def describe_method(
    result: "BlendedLabelling | ClassesModel", summary: Summary, basis: str = ""
) -> None:
    """Say what `result` blends, and the accuracy that it expects. `basis` ends that line."""
    describe_blend(result, summary)
    summary.add(
        "Expected",
        expected_accuracy(result, basis),
        sampling=result.sampling,
        expected_accuracy=result.expected_accuracy,
        accuracy_interval=result.accuracy_interval,
    )


def describe_blend(result: "BlendedLabelling | Model[Any]", summary: Summary) -> None:
    """Say what `result` blends."""
    summary.add(
        "Method", chosen_blend(result), method=" + ".join(result.blend), blend=dict(result.blend)
    )


def chosen_blend(result: "BlendedLabelling | Model[Any]") -> str:
    """The methods that `result` blends, with their shares."""
    shares = [f"{share:.0%} {name}" for name, share in result.blend.items() if share >= 0.005]
    return " + ".join(shares) if len(shares) > 1 else next(iter(result.blend), "")


def expected_accuracy(result: "BlendedLabelling | ClassesModel", basis: str = "") -> str:
    """The accuracy that `result` expects of itself, in words."""
    if result.sampling == "biased":
        return (
            f"accuracy unknown: the labelled rows are unlike the rest; label those of {DRAW_CHECKS}"
        )
    if result.expected_accuracy is None or result.accuracy_interval is None:
        return "accuracy unknown: too few labels to cross-validate"
    low, high = result.accuracy_interval
    right = f"{result.expected_accuracy:.1%} right ({low:.1%} to {high:.1%})"
    return f"{right}, by cross-validation{basis}"
