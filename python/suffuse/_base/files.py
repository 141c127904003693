"""Writes to standard output, or to a file that is replaced whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO


def check_replaceable(path: str) -> None:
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
            draft = _draft_beside(Path(path).resolve())
            draft.touch(exist_ok=False)
            draft.unlink()


@contextmanager
def replacing(path: str | None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. None is standard output."""
    with _named_errors(path or "standard output"), _open(path) as file:
        yield file


def descriptor_of(path: str) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link = Path(path)
    if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
        return int(link.name)
    if link.is_symlink() and link.exists():
        return descriptor_of(str(link.parent / link.readlink()))
    return None


def _open(path: str | None) -> AbstractContextManager[BinaryIO]:
    if path is None:
        if sys.stdout is None:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        # A buffer of our own: sys.stdout would try a failed write again as Python exits.
        return open(sys.stdout.fileno(), "wb", closefd=False)
    if (descriptor := descriptor_of(path)) is not None:
        # Opening it again by name would erase a file that the shell appends to.
        return open(descriptor, "wb", closefd=False)
    return open(path, "wb") if _is_stream(path) else _drafting(path)


@contextmanager
def _drafting(path: str) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: str) -> bool:
    """Whether `path` is a pipe or a device, which must be written to and never replaced."""
    return Path(path).exists() and not Path(path).is_file()


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".suffuse-{secrets.token_hex(6)}.tmp")


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    """Name the user's file in an error, not the draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), name) from None
