"""Reads Weka's ARFF, dense or sparse, and Mulan's XML list of its labels."""

import csv
import re
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
from scipy import sparse

from suffuse._base.checks import require
from suffuse._base.errors import InputError
from suffuse.io.sources import check_size, opener, reading_errors

_DATA_LINE = re.compile(r"^[ \t]*@data\b.*$", re.IGNORECASE | re.MULTILINE)
_DENSE_ROW = re.compile(r"^[ \t]*[^\s%{]", re.MULTILINE)
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_VALUE_OR_GAP = re.compile(rf"""({_QUOTED})|\s*,\s*|\s+""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_MEKA_COUNT = re.compile(r"(?:^|[\s:])-[Cc]\s*(-?\d+)")


@dataclass(frozen=True)
class Arff:
    """A file's attributes and cells.

    A kind is "NUMERIC", "REAL", "STRING" or the list of a nominal attribute's values.
    A nominal cell holds its index in that list. A missing cell is NaN, and a string is 0.
    """

    name: str
    relation: str
    names: list[str]
    kinds: list[str | list[str]]
    cells: sparse.csc_array
    is_sparse: bool

    def meka_labels(self) -> list[int] | None:
        """The attributes that `-C n` in the relation names: the first n, or the last -n."""
        if not (found := _MEKA_COUNT.search(self.relation)):
            return None
        n, width = int(found[1]), len(self.names)
        if not 0 < abs(n) <= width:
            raise InputError(
                f"{self.name} says -C {n}, but has {width} attributes", code="malformed_file"
            )
        return list(range(n) if n > 0 else range(width + n, width))


def read_arff(path: str, encoding: str = "utf-8") -> Arff:
    """Read `path`, which may be compressed."""
    require("arff", "reading ARFF", "liac-arff")
    import arff

    with reading_errors(path, encoding):
        text = _content(path).decode(encoding).removeprefix("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not (data_line := _DATA_LINE.search(text)):
        raise InputError(f"{path} has no @data line", "is it an ARFF file?", code="malformed_file")
    is_sparse = not _DENSE_ROW.search(text, data_line.end())
    header, names = _normalise_header(path, text[: data_line.end()].split("\n"))
    lines = header + [_normalise_row(line) for line in text[data_line.end() :].split("\n")[1:]]
    try:
        content = arff.load(lines, True, arff.LOD if is_sparse else arff.DENSE)
    except (
        arff.ArffException,
        csv.Error,
        TypeError,
        ValueError,
        IndexError,
        OverflowError,
    ) as error:
        raise InputError(
            f"cannot read {path} as ARFF: {_describe(error)}", code="malformed_file"
        ) from None
    if not content["data"]:
        raise InputError(f"{path} has no rows", code="no_rows")
    kinds = [kind for _, kind in content["attributes"]]
    cells = (_sparse_cells if is_sparse else _dense_cells)(content["data"], kinds)
    return Arff(path, content["relation"], names, kinds, cells, is_sparse)


def read_mulan_labels(path: str) -> list[str]:
    """The names of the labels in a Mulan XML file, at any depth of its hierarchy."""
    try:
        root = ElementTree.fromstring(_content(path).lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise InputError(
            f"cannot read {path} as Mulan's XML: {error}", code="malformed_file"
        ) from None
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not names:
        raise InputError(f'{path} has no <label name="..."> elements', code="no_labels")
    return names


def _normalise_header(path: str, lines: list[str]) -> tuple[list[str], list[str]]:
    """Rewrite the header in forms that liac-arff parses correctly, and return the real names."""
    plain, names = [], dict[str, None]()
    for line in map(_uncommented, lines):
        if found := _ATTRIBUTE.fullmatch(line):
            name, kind = found.groups()
            if name[0] in "'\"":
                name = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), name[1:-1])
            if name in names:
                raise InputError(
                    f"{path} has two attributes named {name!r}",
                    "rename one",
                    code="duplicate_names",
                    column=name,
                )
            if kind.startswith("{") and not kind.endswith("}"):
                raise InputError(
                    f"the values of the attribute {name!r} in {path} lack their }}",
                    code="malformed_file",
                    column=name,
                )
            if kind.startswith("{"):
                kind = "{" + _with_commas(kind[1:-1].strip()) + "}"
            names[name] = None
            # To Weka an integer is any number, while liac-arff would truncate 1.7 to 1.
            line = f"@attribute a{len(names)} {'numeric' if kind.lower() == 'integer' else kind}"
        elif line.lower().startswith("@attribute"):
            raise InputError(
                f"cannot read {path} as ARFF: {line[:80]!r} declares no attribute",
                code="malformed_file",
            )
        plain.append(line.replace("\t", " "))
    return plain, list(names)


def _normalise_row(line: str) -> str:
    line = _uncommented(line)
    return _with_commas(line) if "\t" in line and not line.startswith("{") else line


def _uncommented(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


def _with_commas(values: str) -> str:
    """Replace spaces and tabs between values with commas, because Weka accepts all three."""
    return _VALUE_OR_GAP.sub(lambda match: match[1] or ",", values)


def _content(path: str) -> bytes:
    open_source = opener(path)
    with reading_errors(path):
        check_size(path, open_source())
        return open_source().read()


def _describe(error: Exception) -> str:
    try:
        return str(error)[:300]
    except (TypeError, ValueError):  # liac-arff uses the bad line as a format, so a % breaks it.
        return f"line {getattr(error, 'line', '?')} does not fit the attributes"


def _dense_cells(rows: list[list[Any]], kinds: list[Any]) -> sparse.csc_array:
    cells = np.array(rows, object)
    cells[:, [kind == "STRING" for kind in kinds]] = 0
    return sparse.csc_array(cells.astype(float))


def _sparse_cells(rows: list[dict[int, Any]], kinds: list[Any]) -> sparse.csc_array:
    columns = np.array([column for row in rows for column in row], np.intp)
    values = [0 if isinstance(value, str) else value for row in rows for value in row.values()]
    starts = np.cumsum([0, *map(len, rows)])
    shape = len(rows), len(kinds)
    return sparse.csr_array((np.array(values, float), columns, starts), shape).tocsc()
