"""Locates the files of a model, in a folder or on the Hugging Face Hub.

A ValueError raised here gives only the reason. The embedder adds the model's name and a code.
"""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from suffuse._base.checks import require
from suffuse._base.stored import Stored
from suffuse.encoding.pretrained.onnx_files import external_data

CONFIG, MODULES = "config.json", "modules.json"

# Every model has one of these files.
_MARKERS = (CONFIG, MODULES)
_TIMEOUT_SECONDS = 10
# Some file systems record times only this precisely.
_TIME_RESOLUTION_SECONDS = 2


@dataclass(frozen=True)
class Folder(Stored, kind="pretrained_folder", keys="name revision files"):
    """A model in the folder whose absolute path is `name`. `revision` is a hash of `files`."""

    name: str
    revision: str
    files: tuple[str, ...]

    @classmethod
    def find(cls, folder: Path) -> Self:
        """List all the files in `folder`."""
        if not any((folder / marker).is_file() for marker in _MARKERS):
            raise ValueError(f"it has no {CONFIG}" if folder.is_dir() else "it is no folder")
        return cls(str(folder.resolve()), "", _files_in(folder))

    def pin(self, files: list[str]) -> Self:
        """Restrict the source to these files and their external data, with today's content."""
        data = [each for file in files for each in external_data(file, self.path(file))]
        pinned = (*files, *data)
        return type(self)(self.name, self._hash(pinned), pinned)

    def confirm_absent(self, file: str) -> bool:
        """Whether the model is known not to have a file that is not in `files`."""
        return True

    def check_unchanged(self) -> None:
        """Raise an error unless the files are those that were pinned."""
        if not Path(self.name).is_dir():
            raise ValueError("the folder is gone; put it back")
        if self._hash(self.files) != self.revision:
            raise ValueError("its files have changed since the rows were labelled; label them anew")

    def path(self, file: str) -> Path:
        """Return the path of one file."""
        return Path(self.name, file)

    def paths(self) -> dict[str, Path]:
        """Return the paths of the pinned files, after checking that they have not changed."""
        self.check_unchanged()
        return {file: self.path(file) for file in self.files}

    def _hash(self, files: tuple[str, ...]) -> str:
        digests = b"".join(_digest(self.path(file)) for file in files)
        return f"sha256:{hashlib.sha256(digests).hexdigest()}"


@dataclass(frozen=True)
class Repository(Stored, kind="pretrained_repository", keys="name revision files"):
    """One commit on the hub. A file is downloaded when it is first needed."""

    name: str
    revision: str
    files: tuple[str, ...]

    @staticmethod
    def find(wanted: str) -> "Repository":
        """List the files of "name" or "name@revision". Offline, list the downloaded ones."""
        hub, (name, _, tag) = _hub(), wanted.partition("@")
        revision = tag or "main"
        try:
            info = hub.model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS)
        except Exception as error:  # The type depends on the version of huggingface_hub.
            folder = _downloaded_folder(name, revision)
            if folder is None:
                raise ValueError(_why_not_found(error)) from error
            return _Snapshot(name, folder.name, _files_in(folder))
        files = tuple(file.rfilename for file in info.siblings)
        marker = next((marker for marker in _MARKERS if marker in files), None)
        if marker is None:
            raise ValueError(f"it has no {CONFIG}")
        # Downloading by branch name records the branch's commit, which an offline run needs.
        hub.hf_hub_download(name, marker, revision=revision)
        return Repository(name, info.sha, files)

    def pin(self, files: list[str]) -> "Repository":
        """Restrict the source to these files. The commit also fixes their external data."""
        return Repository(self.name, self.revision, tuple(files))

    def confirm_absent(self, file: str) -> bool:
        """Whether the model is known not to have a file that is not in `files`."""
        # Asking for the file records its absence, which an offline run needs.
        with suppress(ValueError):
            self.path(file)
        return True

    def check_unchanged(self) -> None:
        """Do nothing, because the files of a commit cannot change."""

    def path(self, file: str) -> Path:
        """Return the path of one file, and download it unless it is in the local cache."""
        try:
            return Path(_hub().hf_hub_download(self.name, file, revision=self.revision))
        except ImportError:
            raise
        except Exception as error:
            reason = f"{file} of revision {self.revision} could not be downloaded ({error})"
            raise ValueError(reason) from error

    def paths(self) -> dict[str, Path]:
        """Return the paths of the pinned files and of their external data."""
        paths = {file: self.path(file) for file in self.files}
        data = [each for file, path in paths.items() for each in external_data(file, path)]
        return paths | {file: self.path(file) for file in data}


class _Snapshot(Repository):
    """The files of a commit that were downloaded earlier, which need not be all of them."""

    def confirm_absent(self, file: str) -> bool:
        return _hub().try_to_load_from_cache(self.name, file, revision=self.revision) is not None


Source = Folder | Repository


def find_source(name: str | Path) -> Source:
    """Find a model. A folder takes precedence over a model of the same name on the hub."""
    path = Path(name).expanduser()
    if isinstance(name, Path) or path.exists() or path.is_absolute() or name.startswith("."):
        return Folder.find(path)
    return Repository.find(name)


def read_json(source: Source, file: str) -> Any:
    """Read a JSON file of the model. An absent file gives an empty dictionary."""
    if file not in source.files:
        return {}
    try:
        return json.loads(source.path(file).read_bytes())
    except json.JSONDecodeError as error:
        raise ValueError(f"its {file} is damaged ({error})") from error


def _files_in(folder: Path) -> tuple[str, ...]:
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    return tuple(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def _digest(path: Path) -> bytes:
    """Hash a file, or reuse its hash if the file system shows no change since then."""
    status = path.stat()
    # A file that was written just now could be written again with the same time.
    is_recent = abs(time.time() - max(status.st_mtime, status.st_ctime)) < _TIME_RESOLUTION_SECONDS
    read = _read_digest.__wrapped__ if is_recent else _read_digest
    return read(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _read_digest(path: Path, _version: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _hub() -> Any:
    require("huggingface_hub", "a model from the hub (extra embed for texts, vision for images)")
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    return huggingface_hub


def _downloaded_folder(name: str, revision: str) -> Path | None:
    for marker in _MARKERS:
        with suppress(OSError, ValueError):
            path = _hub().hf_hub_download(name, marker, revision=revision, local_files_only=True)
            return Path(path).parent
    return None


def _why_not_found(error: Exception) -> str:
    from huggingface_hub.errors import HFValidationError

    if isinstance(error, HFValidationError):
        return "it is no folder, and no name of the form owner/model"
    if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
        return "it is no folder, and the hub has no such model or revision that you may read"
    return f"it is not downloaded yet, and the hub cannot be reached ({error})"
