"""Refuses by name the formats that are not tables, and that could be misread as delimited text."""

import codecs
import re

from suffuse._base.errors import InputError
from suffuse.io.sources import format_suffix

_EXPORT = "export it as CSV, JSON Lines, Parquet or .xlsx"
_UNPACK = "unpack it first"
# Each format has its suffixes, and a pattern for its first bytes.
_BINARY = {
    "a PDF file": (".pdf", rb"%PDF-\d"),
    "a Word or PowerPoint file": (".doc .docx .odt .ppt .pptx", None),
    "an Excel binary workbook": (".xlsb", None),
    "an Apple Numbers file": (".numbers", None),
    "a Python pickle": (".pkl .pickle .joblib", rb"\x80[\x02-\x05]"),
    "an SQLite database": (".sqlite .sqlite3", rb"SQLite format 3\0"),
    "a database": (".db .duckdb .mdb .accdb .dbf", None),
    "an SPSS file": (".sav .zsav .por", rb"\$FL[23]@"),
    "a Stata file": (".dta", rb"<stata_dta>"),
    "a SAS file": (".sas7bdat .xpt", rb"HEADER RECORD\*{7}"),
    "an R data file": (".rds .rda .rdata", rb"(RDX[23]\n)?X\n\0\0\0"),
    "a MATLAB file": (".mat", rb"MATLAB \d\.\d MAT-file"),
    "an HDF5 file": (".h5 .hdf5 .hdf .loom", rb"\x89HDF\r\n"),
    "an Arrow or Feather file": (".feather .arrow", rb"ARROW1\0"),
    "an Avro file": (".avro", rb"Obj\x01"),
    "an ORC file": (".orc", None),
    "a NumPy array": (".npy .npz", rb"\x93NUMPY"),
    "a Suffuse model": (".suffuse", None),
    "an image": (".png .jpg .jpeg .gif .webp .tif .tiff .bmp", rb"\x89PNG|\xff\xd8\xff"),
    "an archive": (
        ".zip .tar .tgz .xz .7z .rar",
        rb"PK\x03\x04|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]",
    ),
}
_TEXT = {
    "an RIS file": (".ris", rb"([^\n]*\n){0,8}TY  ?- [A-Za-z]+\s+[A-Z]\w  ?- "),
    "a PubMed file": (".nbib", rb"PMID- ?\d"),
    "a BibTeX file": (".bib .bibtex", rb"([^\n]*\n){0,8}@[A-Za-z]+ ?\{[^\n,]*,\s*\w+\s*="),
    "an EndNote file": (".enw", rb"%0 [A-Z]"),
    "a Web of Science file": (".ciw", rb"FN [^\n]*\nVR \d"),
    "an OFX statement": (".ofx .qfx", rb"OFXHEADER:"),
    "a QIF statement": (".qif", rb"!(Type:|Account\s)"),
    "an MT940 statement": (".mt940 .sta", rb"(\{1:[^\n]*\n)?:20:[^\n]*\n:2[15]:"),
    "a vCard or iCalendar file": (".vcard .ics", rb"BEGIN:V(CARD|CALENDAR)"),
    "a mailbox": (".mbox .eml", None),
    "an HTML page": (".html .htm", rb"(?i:<(!doctype html|html|head|meta|table)[\s>])"),
    "an XML file": (".xml", rb"<\?xml\s"),
    "an RTF file": (".rtf", rb"\{\\rtf\d"),
    "a YAML file": (".yaml .yml", None),
    "an SQL dump": (".sql", None),
    "an ARFF file": (".arff", rb"(%[^\n]*\s+)*+(?i:@relation\s)"),
    "a FASTA or FASTQ file": (".fasta .fastq", None),
    "a fastText file": ("", rb"__label__\S+ "),
    "a LIBSVM file": (".libsvm .svmlight", rb"[-+\d.,]+( \d+:[-+\d.eE]+){3}"),
}


def refuse_by_suffix(name: str, is_delimited: bool) -> None:
    """Refuse a file that is named for another format. The user may say that text `is_delimited`."""
    for what, (suffixes, _) in (_BINARY if is_delimited else _BINARY | _TEXT).items():
        if format_suffix(name) in suffixes.split():
            raise unknown_format_error(name, what)


def refuse_by_content(name: str, start: bytes, is_delimited: bool) -> None:
    """As `refuse_by_suffix`, for a file whose first bytes are `start`."""
    text = start.removeprefix(codecs.BOM_UTF8).lstrip()
    for what, (_, pattern) in (_BINARY if is_delimited else _BINARY | _TEXT).items():
        if pattern and re.match(pattern, text if what in _TEXT else start, re.DOTALL):
            raise unknown_format_error(name, what)


def unknown_format_error(name: str, what: str) -> InputError:
    """The error for the file or folder `name`, which is `what`."""
    remedy = _UNPACK if what == "an archive" else _EXPORT
    if what in _TEXT:
        remedy += "; if it is delimited text, give --separator"
    return InputError(
        f"{name} is {what}, which Suffuse does not read", remedy, code="unknown_format"
    )
