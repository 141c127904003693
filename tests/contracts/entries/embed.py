import tempfile
import uuid
from pathlib import Path

import suffuse as sf
from contracts.registry import Entry
from tiny_network import write_folder


def embedded_anew(texts, **options):
    """Trailing spaces give the model a new hash, so that no vector comes from the cache."""
    with tempfile.TemporaryDirectory() as folder:
        tokenizer = write_folder(Path(folder)) / "tokenizer.json"
        padding = f"{uuid.uuid4().int:b}".replace("0", " ").replace("1", "\n")
        tokenizer.write_text(tokenizer.read_text() + padding)
        return sf.embed(texts, folder, **options)


ENTRIES = [Entry("embed", "texts", embedded_anew)]
