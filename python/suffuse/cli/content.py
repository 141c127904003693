"""What the commands do for texts and images: find their files, and point to `--embed`."""

import argparse
import os
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from suffuse._base.wording import count, listing
from suffuse.cli.labelled_options import class_folder, has_weak_labels
from suffuse.cli.summary import Summary
from suffuse.encoding import IMAGE_MODEL, MULTILINGUAL_MODEL, TEXT_MODEL
from suffuse.io import FolderContents, Table, images_in
from suffuse.labelling import Encoded

_HINTS = {
    "text": "would compare the texts by meaning, not only by words",
    "images": "would compare what the images show, not only pixels",
}
# Texts are taken not to be English if this share of a sample has a letter outside ASCII.
_NON_ENGLISH_SHARE, _SAMPLE_SIZE = 0.2, 500
_NOTABLE_SHARE = 0.05


def folder_of(path: str) -> str:
    """Where the relative paths of images start, for the folder or the table file `path`."""
    if os.path.isdir(path):  # A folder of Parquet stands for one file.
        return path if images_in(path) else os.path.dirname(os.path.abspath(path))
    return os.path.dirname(path) if os.path.isfile(path) and not path.startswith("/dev/") else ""


def table_of_images(contents: FolderContents, args: argparse.Namespace, summary: Summary) -> Table:
    """The images of the folder DATA, as a table with the column `file`."""
    may_be_new = args.command == "review" or has_weak_labels(args) or class_folder(args)
    names_a_column = args.target is not None and args.labels is None and not may_be_new
    if args.columns or args.exclude or args.groups is not None or names_a_column:
        args.usage_error(
            "a folder of images has no columns; choose none, "
            "and give --labels FILE or --labels-from-folders"
        )
    images = contents.images
    read = f"{count(len(images), 'image')} in {args.data}"
    summary.add("Read", read, n_rows=len(images), n_columns=1)
    describe_other_files(contents, summary)
    return Table(args.data, pa.table({"file": images}))


def describe_other_files(contents: FolderContents, summary: Summary) -> None:
    """Count the files of a folder that are not read, by their suffixes."""
    if others := contents.others:
        suffixes = Counter(os.path.splitext(name)[1].lower() for name in others).most_common()
        kinds = listing((f"{n:,} {suffix or 'without a suffix'}" for suffix, n in suffixes), 6)
        text = f"{count(len(others), 'other file')}: {kinds}"
        summary.add("Skipped", text, n_other_files=len(others))
        contents.warn_of_unsupported()


def point_to_embed(features: Encoded, blend: Mapping[str, float], summary: Summary) -> None:
    """Suggest --embed if texts or images are the only features, or have weight in `blend`."""
    encoder = features.encoder
    if encoder.settings.embed is not None:
        return
    kinds = {
        name: use.kind
        for name, use in encoder.columns.items()
        if encoder.has_only_content or _share(name, blend) >= _NOTABLE_SHARE
    }
    texts = [features.rows.cells[name] for name, kind in kinds.items() if kind == "text"]
    text_model = TEXT_MODEL if all(map(_may_be_english, texts)) else MULTILINGUAL_MODEL
    models = {"text": text_model, "images": IMAGE_MODEL}
    if hints := [
        f"--embed {models[k]} {hint}" for k, hint in _HINTS.items() if k in kinds.values()
    ]:
        summary.add("Hint", f"{'; '.join(hints)}: usually more accurate, after one download")


def _may_be_english(cells: Any) -> bool:
    sample = [text for text in cells[:: 1 + len(cells) // _SAMPLE_SIZE] if text]
    n_other = sum(not "".join(filter(str.isalpha, text[:1000])).isascii() for text in sample)
    return n_other <= _NON_ENGLISH_SHARE * len(sample)


def _share(column: str, blend: Mapping[str, float]) -> float:
    return sum(share for name, share in blend.items() if name.endswith(f" of {column}"))
