"""Finds in a workbook what calamine does not report: a sheet's extent, formulas and formats.

The XML of a sheet is searched and not parsed, which would take far longer than calamine does.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

# These match the start of a cell that is not empty.
_FAR = re.compile(rb"""r=["'][A-Z](?:[A-Z]|\d{7})""")
_FAR_COLUMN = re.compile(rb"""r=["']([A-Z]{2,})\d+["'][^>/]*>""")
_FAR_ROW = rb"""r=["'][A-Z]+(\d{%d,})["'][^>/]*>"""
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><f[^<]*(?:</f>)?(?:<v>([^<]+))?')
_STYLED = rb"""<(?:\w+:)?c (?=[^>]*\bs=["'](%s)["'])[^>]*?\br=["']([A-Z]+)(\d+)"""
_ODS_ROWS = re.compile(rb'rows-repeated="(\d{1,18})')
_ODS_GAP = re.compile(rb'columns-repeated="(\d{2,18})(?=(?s:(?!table-row).){0,999}?value-type)')


class SheetMarkup:
    """The XML of the sheet `title` of an .xlsx file. Rows and columns are counted from 0."""

    def __init__(self, archive: ZipFile, title: str) -> None:
        self._archive = archive
        self._parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        sheet = next(e for e in self._elements("workbook.xml", "sheet") if e.get("name") == title)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = self._elements("_rels/workbook.xml.rels", "Relationship")
        self._xml = self._read(next(e.get("Target") for e in links if e.get("Id") == link))

    def extent(self) -> tuple[int, int]:
        """The rows and columns that calamine would allocate, or 1 where they are certainly few."""
        if not _FAR.search(self._xml):
            return 1, 1
        width = max(map(_column, set(_FAR_COLUMN.findall(self._xml))), default=0) + 1
        rows = re.findall(_FAR_ROW % (4 if width > 1 else 7), self._xml)
        return max(map(int, set(rows)), default=1), width

    def uncomputed_cells(self) -> Iterator[tuple[int, int]]:
        """The formulas that XlsxWriter gave the result 0, because it cannot compute them."""
        if not any(e.get("fullCalcOnLoad") for e in self._elements("workbook.xml", "calcPr")):
            return
        if b"</f><v>0</v></c>" not in self._xml:
            return
        columns = defaultdict(list)
        for letters, row, result in _FORMULA.findall(self._xml):
            columns[letters].append((int(row) - 1, result))
        for letters, formulas in columns.items():
            # Any other result shows that the program supplied them.
            if all(result in (b"", b"0") for _, result in formulas):
                yield from ((row, _column(letters)) for row, _ in formulas)

    def padded_cells(self) -> Iterator[tuple[int, int, int]]:
        """The row, the column and the number of digits of each cell with a format like 00000."""
        digits = {
            each.get("numFmtId"): len(code)
            for each in self._elements("styles.xml", "numFmt")
            if re.fullmatch("0{2,99}", code := each.get("formatCode", ""))
        }
        styles = {
            b"%d" % number: digits[style.get("numFmtId")]
            for number, style in enumerate(self._elements("styles.xml", "cellXfs/{*}xf"))
            if style.get("numFmtId") in digits
        }
        found = re.findall(_STYLED % b"|".join(styles), self._xml) if styles else ()
        return ((int(row) - 1, _column(letters), styles[style]) for style, letters, row in found)

    def _read(self, part: str) -> bytes:
        name = self._parts.get(str(PurePosixPath("/xl", part.removeprefix("xl/")))[1:].lower())
        return b"" if name is None else self._archive.read(name)

    def _elements(self, part: str, path: str) -> list[Any]:
        return ElementTree.fromstring(self._read(part) or "<_/>").findall(".//{*}" + path)


def ods_extents(xml: bytes) -> Iterator[tuple[int, int]]:
    """A lower bound on the rows and columns that have values, for each sheet of an .ods file."""
    for sheet in xml.split(b"</table:table>"):
        end = max(sheet.rfind(b"value-type"), 0)
        n_rows = sum(map(int, _ODS_ROWS.findall(sheet, 0, end)))
        if gaps := _ODS_GAP.findall(sheet):
            n_rows += sheet.count(b"</table:table-row>", 0, end)
        yield n_rows, max(map(int, gaps), default=1)


def has_merged_rows(xml: bytes) -> bool:
    """Whether a cell of an .ods file spans several rows."""
    return bool(re.search(rb'rows-spanned="(?!1")', xml))


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1][:9])) - 1
