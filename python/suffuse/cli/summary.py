"""The account that a command gives on standard error."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from suffuse.propagate import BlendedLabelling


class Summary:
    """Prints each fact as soon as it is known, so that a wrong reading can be stopped early."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._start = time.perf_counter()

    def add(self, topic: str, text: str) -> None:
        """Print one line. Control characters from a file must not reach the terminal."""
        if not self._quiet:
            text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
            print(f"{topic:<10}{text}", file=sys.stderr)

    def finish(self, what: str, path: str | None) -> None:
        """Say what was written where, and how long the command took."""
        seconds = time.perf_counter() - self._start
        self.add("Wrote", f"{what} to {path or 'standard output'}, {seconds:.1f} s in all")


def chosen_blend(result: "BlendedLabelling") -> str:
    """The methods that `result` blends, with their shares."""
    shares = [f"{share:.0%} {name}" for name, share in result.blend.items() if share >= 0.005]
    return " + ".join(shares) if len(shares) > 1 else next(iter(result.blend), result.method)


def expected_accuracy(result: "BlendedLabelling") -> str:
    """The accuracy that `result` expects of itself, in words."""
    if result.expected_accuracy is None or result.accuracy_interval is None:
        return "accuracy unknown: too few labels to cross-validate"
    low, high = result.accuracy_interval
    return f"{result.expected_accuracy:.1%} right ({low:.1%} to {high:.1%}), by cross-validation"
