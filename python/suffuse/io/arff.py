"""Reads Weka's ARFF, dense or sparse, and Mulan's XML list of its labels."""

import csv
import re
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from scipy import sparse

from suffuse._base.checks import require
from suffuse.io.sources import check_size, opener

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
    A nominal cell holds its place in that list, a missing one NaN, and a string 0.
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
            raise ValueError(f"{self.name} says -C {n}, but has {width} attributes")
        return list(range(n) if n > 0 else range(width + n, width))


def read_arff(path: str, encoding: str = "utf-8") -> Arff:
    """Read `path`, which may be compressed."""
    require("arff", "reading ARFF", "liac-arff")
    import arff

    try:
        text = _content(path).decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise ValueError(f"{path} is not {encoding} text; give its --encoding") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not (data_line := _DATA_LINE.search(text)):
        raise ValueError(f"{path} has no @data line; is it an ARFF file?")
    is_sparse = not _DENSE_ROW.search(text, data_line.end())
    header, names = _plain_header(path, text[: data_line.end()].split("\n"))
    lines = header + [_plain_row(line) for line in text[data_line.end() :].split("\n")[1:]]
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
        raise ValueError(f"cannot read {path} as ARFF: {_describe(error)}") from None
    if not content["data"]:
        raise ValueError(f"{path} has no rows")
    kinds = [kind for _, kind in content["attributes"]]
    cells = (_sparse_cells if is_sparse else _dense_cells)(content["data"], kinds)
    return Arff(path, content["relation"], names, kinds, cells, is_sparse)


def read_mulan_labels(path: str) -> list[str]:
    """The names of the labels in a Mulan XML file, at any depth of its hierarchy."""
    try:
        root = ElementTree.fromstring(_content(path).lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"cannot read {path} as Mulan's XML: {error}") from None
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not names:
        raise ValueError(f'{path} has no <label name="..."> elements')
    return names


def _plain_header(path: str, lines: list[str]) -> tuple[list[str], list[str]]:
    """The header in the forms that liac-arff reads rightly, and the attributes' real names."""
    plain, names = [], dict[str, None]()
    for line in map(_uncommented, lines):
        if found := _ATTRIBUTE.fullmatch(line):
            name, kind = found.groups()
            if name[0] in "'\"":
                name = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), name[1:-1])
            if name in names:
                raise ValueError(f"{path} has two attributes named {name!r}; rename one")
            if kind.startswith("{") and not kind.endswith("}"):
                raise ValueError(f"the values of the attribute {name!r} in {path} lack their }}")
            if kind.startswith("{"):
                kind = "{" + _with_commas(kind[1:-1].strip()) + "}"
            names[name] = None
            # To Weka an integer is any number, while liac-arff would cut 1.7 to 1.
            line = f"@attribute a{len(names)} {'numeric' if kind.lower() == 'integer' else kind}"
        elif line.lower().startswith("@attribute"):
            raise ValueError(f"cannot read {path} as ARFF: {line[:80]!r} declares no attribute")
        plain.append(line.replace("\t", " "))
    return plain, list(names)


def _plain_row(line: str) -> str:
    line = _uncommented(line)
    return _with_commas(line) if "\t" in line and not line.startswith("{") else line


def _uncommented(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


def _with_commas(values: str) -> str:
    """Weka parts values at spaces and tabs too."""
    return _VALUE_OR_GAP.sub(lambda match: match[1] or ",", values)


def _content(path: str) -> bytes:
    open_source = opener(path)
    try:
        check_size(path, open_source())
        return open_source().read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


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
