"""Locates the files of a model, in a folder or on the Hugging Face Hub.

A ValueError raised here gives only the reason. The embedder adds the model's name and a code.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from suffuse._base.checks import require
from suffuse._base.stored import Stored
from suffuse.encoding.pretrained.network import CONFIG

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Folder(Stored, kind="pretrained_folder", keys="name revision files"):
    """A model in the folder whose absolute path is `name`. `revision` is a hash of `files`."""

    name: str
    revision: str
    files: tuple[str, ...]

    @classmethod
    def find(cls, folder: Path) -> Self:
        """List all the files in `folder`."""
        if not (folder / CONFIG).is_file():
            raise ValueError(f"it has no {CONFIG}" if folder.is_dir() else "it is no folder")
        return cls(str(folder.resolve()), "", _files_in(folder))

    def pin(self, files: list[str]) -> Self:
        """Restrict the source to these files, with their current content."""
        return type(self)(self.name, self._hash(files), tuple(files))

    def path(self, file: str) -> Path:
        """Return the path of one file."""
        return Path(self.name, file)

    def paths(self, files: list[str]) -> dict[str, Path]:
        """Return the paths of the files, after checking that they have not changed."""
        if not Path(self.name).is_dir():
            raise ValueError("the folder is gone; put it back")
        if self._hash(files) != self.revision:
            raise ValueError("its files have changed since the rows were labelled; label them anew")
        return {file: self.path(file) for file in files}

    def _hash(self, files: list[str]) -> str:
        combined = hashlib.sha256()
        for name in files:
            with self.path(name).open("rb") as file:
                combined.update(hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{combined.hexdigest()}"


@dataclass(frozen=True)
class Repository(Stored, kind="pretrained_repository", keys="name revision files"):
    """One commit on the hub. A file is downloaded when it is first needed."""

    name: str
    revision: str
    files: tuple[str, ...]

    @classmethod
    def find(cls, wanted: str) -> Self:
        """List the files of "name" or "name@revision". Offline, list the downloaded ones."""
        hub, (name, _, tag) = _hub(), wanted.partition("@")
        revision = tag or "main"
        try:
            info = hub.model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS)
        except Exception as error:  # The type depends on the version of huggingface_hub.
            config = _downloaded_config(name, revision)
            if config is None:
                raise ValueError(_why_not_found(error)) from error
            return cls(name, config.parent.name, _files_in(config.parent))
        files = tuple(file.rfilename for file in info.siblings)
        if CONFIG not in files:
            raise ValueError(f"it has no {CONFIG}")
        # Downloading by branch name records the branch's commit, which an offline run needs.
        hub.hf_hub_download(name, CONFIG, revision=revision)
        return cls(name, info.sha, files)

    def pin(self, files: list[str]) -> Self:
        """Restrict the source to these files."""
        return type(self)(self.name, self.revision, tuple(files))

    def path(self, file: str) -> Path:
        """Return the path of one file, and download it unless it is in the local cache."""
        try:
            return Path(_hub().hf_hub_download(self.name, file, revision=self.revision))
        except ImportError:
            raise
        except Exception as error:
            reason = f"{file} of revision {self.revision} could not be downloaded ({error})"
            raise ValueError(reason) from error

    def paths(self, files: list[str]) -> dict[str, Path]:
        """Return the paths of the files."""
        return {file: self.path(file) for file in files}


def find_source(name: str | Path) -> Folder | Repository:
    """Find a model. A folder takes precedence over a model of the same name on the hub."""
    path = Path(name).expanduser()
    if isinstance(name, Path) or path.exists() or path.is_absolute() or name.startswith("."):
        return Folder.find(path)
    return Repository.find(name)


def _files_in(folder: Path) -> tuple[str, ...]:
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    return tuple(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def _hub() -> Any:
    require("huggingface_hub", "a model from the hub (extra embed for texts, vision for images)")
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    return huggingface_hub


def _downloaded_config(name: str, revision: str) -> Path | None:
    try:
        return Path(_hub().hf_hub_download(name, CONFIG, revision=revision, local_files_only=True))
    except (OSError, ValueError):
        return None


def _why_not_found(error: Exception) -> str:
    from huggingface_hub.errors import HFValidationError

    if isinstance(error, HFValidationError):
        return "it is no folder, and no name of the form owner/model"
    if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
        return "it is no folder, and the hub has no such model or revision that you may read"
    return f"it is not downloaded yet, and the hub cannot be reached ({error})"
