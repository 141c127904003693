"""Puts the advice in the library's warnings into the words of the command."""

import re

_REWORDINGS = (
    (
        r'rows of suggest, and a random sample \(purpose="check"\)$',
        "rows of `suffuse suggest`, and a random sample from `suffuse suggest --purpose check`",
    ),
    (r"^n is (?=[\d,]+, but only)", "-n is "),
    (r"check that y lines up with the rows", "check that the labels line up with the rows"),
    (r"as X has little structure", "as the data has little structure"),
    (r"ask for the slower 'exact' search$", "pass --exact, which is slower"),
    (r"raise overlap or cell_rows(?=, or reduce the columns$)", "pass --exact"),
    (r"raise max_iter or damping$", "raise --damping"),
    (r"raise n_clusters$", "raise -k"),
    # No command has these options.
    (r"; raise max_iter( or tol)?$", ""),
)


def reworded(message: object) -> str:
    """`message`, with options and commands where it names Python's arguments."""
    text = str(message)
    for pattern, words in _REWORDINGS:
        text = re.sub(pattern, words, text)
    return text
