"""Writes every output: atomically, no more readable than its inputs, and never over labels."""

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from suffuse._base.label_guard import Readers, check_holds_no_labels


@dataclass
class _Inputs:
    """What is known about the inputs of the running command."""

    permissions: set[tuple[int, int]] = field(default_factory=set)  # Pairs of mode and group.
    readers: Readers = field(default_factory=Readers)


# This is no context variable, because the threads of the review page write files too.
_commands: list[_Inputs] = []


@contextmanager
def derived_from(paths: Iterable[str | Path], readers: Readers | None = None) -> Iterator[None]:
    """Make the files that are written in this block no more readable than any of `paths`.

    `readers` is passed to `check_holds_no_labels`.
    """
    _commands.append(_Inputs(readers=readers or Readers()))
    try:
        add_inputs(paths)
        yield
    finally:
        _commands.pop()


def add_inputs(paths: Iterable[str | Path]) -> None:
    """Add inputs that were found later, such as the images that a table names."""
    for path in paths if _commands else ():
        with suppress(OSError, ValueError):
            status = os.stat(path)
            # The mode of a pipe or a terminal says nothing about the data that passes through it.
            if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                _commands[-1].permissions.add((status.st_mode, status.st_gid))


def check_replaceable(path: str, *, holds_labels: bool = False) -> None:
    """Raise now what `replacing` would raise after the work."""
    with _named_errors(path):
        if (descriptor := descriptor_of(path)) is not None:
            os.fstat(descriptor)
            return
        if Path(path).is_dir() or path.endswith(os.sep):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if Path(path).exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_stream(path):
            if not holds_labels:
                _check_labels(path)
            temporary = _temporary_beside(Path(path).resolve())
            temporary.touch(0o600, exist_ok=False)
            temporary.unlink()


@contextmanager
def replacing(
    path: str | None, *, private: bool = False, holds_labels: bool = False
) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` once it is complete. None is standard output.

    Only its owner can read a `private` file. Only `review`, which has read the labels in its file,
    may pass `holds_labels` to replace them.
    """
    with _named_errors(path or "standard output"):
        if path is not None and descriptor_of(path) is None and not _is_stream(path):
            target = Path(path).resolve()
            temporary = _temporary_beside(target)
            try:
                with _create(temporary, target, private) as file:
                    yield file
                if not holds_labels:  # They may have been entered while the command ran.
                    _check_labels(path)
                temporary.replace(target)
            finally:
                temporary.unlink(missing_ok=True)
            _sync_folder(target.parent)
        else:
            with _open_stream(path) as file:
                yield file


def create_empty(path: Path) -> None:
    """Create `path`, if it does not exist, with the permissions of an output."""
    with suppress(FileExistsError):
        path.touch(0o666 & _allowed_mode(_group_of_new_file(path.parent)), exist_ok=False)


def descriptor_of(path: str) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link = Path(path)
    if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
        return int(link.name)
    if link.is_symlink() and link.exists():
        return descriptor_of(str(link.parent / link.readlink()))
    return None


def _check_labels(path: str) -> None:
    check_holds_no_labels(path, _commands[-1].readers if _commands else Readers())


def _open_stream(path: str | None) -> BinaryIO:
    if path is None:
        if sys.stdout is None:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        # This has its own buffer, because sys.stdout would retry a failed write as Python exits.
        return open(sys.stdout.fileno(), "wb", closefd=False)
    if (descriptor := descriptor_of(path)) is not None:
        # Opening it again by name would erase a file that the shell appends to.
        return open(descriptor, "wb", closefd=False)
    return open(path, "wb")


@contextmanager
def _create(temporary: Path, target: Path, private: bool) -> Iterator[BinaryIO]:
    """Create the file with its restrictions in place, because some file systems have no chmod."""
    old = target.stat() if target.exists() else None
    wanted = (0o666 if old is None else stat.S_IMODE(old.st_mode)) & (0o600 if private else 0o777)
    mode = wanted & _allowed_mode(_group_of_new_file(target.parent), old)
    with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        if old is not None and hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(temporary, -1, old.st_gid)
        with suppress(OSError):
            new = temporary.stat()
            # A replaced file keeps its mode whatever the umask is. `add_inputs` may restrict it.
            mode = (new.st_mode if old is None else wanted) & _allowed_mode(new.st_gid, old)
            temporary.chmod(mode)
        os.fsync(file.fileno())


def _allowed_mode(group: int, replaced: os.stat_result | None = None) -> int:
    """The permission bits that give no new reader to the inputs or to the replaced file."""
    sources = set(_commands[-1].permissions if _commands else ())
    if replaced is not None:
        sources.add((replaced.st_mode, replaced.st_gid))
    allowed = 0o777
    for mode, source_group in sources:
        if not mode & stat.S_IROTH:
            allowed &= ~stat.S_IRWXO
        if not mode & stat.S_IRGRP or (group != source_group and not mode & stat.S_IROTH):
            allowed &= ~stat.S_IRWXG
    return allowed


def _group_of_new_file(folder: Path) -> int:
    status = folder.stat()
    inherits = sys.platform != "linux" or status.st_mode & stat.S_ISGID
    return status.st_gid if inherits else os.getegid()


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows and some network shares cannot do so."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _is_stream(path: str) -> bool:
    """Whether `path` is a pipe or a device, which must be written to and never replaced."""
    return Path(path).exists() and not Path(path).is_file()


def _temporary_beside(target: Path) -> Path:
    return target.with_name(f".suffuse-{secrets.token_hex(6)}.tmp")


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    """Name the user's file in an error, and not the temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), name) from None
