"""Atomic file replacement, and the lock that serializes the writers of one path."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import xxhash

from semae.core.errors import SemaeError

WRITE_ERROR_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Linux lists a process's open files here. An unnamed file can be linked only through its entry.
DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")


@contextmanager
def open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a binary file whose content replaces that of `path` only if the block succeeds.

    The block holds `lock_path(path)`, so it may read `path` and write an updated version. A symbolic link is
    followed, an existing file keeps its mode and owner, and a pipe or device is written into.
    """
    if path.is_dir():
        raise SemaeError(f"{path} is a folder; give a file name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise SemaeError(f"{path} is write-protected.")
    with suppress(FileNotFoundError):
        path.stat()  # raises for a loop of links, or a parent that is no directory
    # /dev/stdout may lead to a regular file, which the shell has opened for appending.
    is_descriptor = path.is_symlink() and path.parent.resolve() in (
        Path("/dev"),
        DESCRIPTOR_DIRECTORY.resolve(),
    )
    is_stream = is_descriptor or (path.exists() and not path.is_file())
    with name_write_errors(path), (open_stream_buffer if is_stream else open_replacement)(path) as file:
        yield file


@contextmanager
def lock_path(path: Path) -> Iterator[None]:
    """Exclude other processes and threads that lock `path`. The lock is not reentrant."""
    from filelock import FileLock

    lock_file = get_hidden_sibling(path.resolve(), "lock")
    lock = FileLock(lock_file)
    with name_creation_errors(path):
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        # filelock makes a waiter that has locked the unlinked file try again.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def get_open_file_path(file: IO[bytes]) -> str:
    """A path that opens this very file again, even if it has no name or has been replaced since."""
    return str(DESCRIPTOR_DIRECTORY / str(file.fileno())) if DESCRIPTOR_DIRECTORY.is_dir() else file.name


def get_hidden_sibling(path: Path, suffix: str) -> Path:
    """The name is hashed, since `path.name` may already have the file system's maximum length."""
    return path.with_name(f".{xxhash.xxh3_64_hexdigest(os.fsencode(path.name))}.{suffix}")


@contextmanager
def open_stream_buffer(path: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as buffer:
        yield buffer
        buffer.seek(0)
        with path.open("ab") as stream:
            shutil.copyfileobj(buffer, stream)


@contextmanager
def open_replacement(path: Path) -> Iterator[IO[bytes]]:
    """The new file has no name until it is complete, so a killed process leaves no data behind.

    On a file system without unnamed files, such as NFS, the next writer of `path` removes the partial file.
    """
    target = path.resolve()
    partial_path = get_hidden_sibling(target, "partial")
    with lock_path(path):
        try:
            with name_creation_errors(path):
                partial_path.unlink(missing_ok=True)
                descriptor = create_temporary_file(partial_path, 0o600 if target.exists() else 0o666)
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
                if not partial_path.exists():
                    with name_creation_errors(path):
                        # Any src_dir_fd selects linkat, which unlike link follows the entry to the file.
                        os.link(get_open_file_path(file), partial_path, src_dir_fd=descriptor)
            with name_creation_errors(path):
                if target.exists():
                    copy_permissions(target, partial_path)
                partial_path.replace(target)
        finally:
            with suppress(OSError):
                partial_path.unlink()


def create_temporary_file(partial_path: Path, mode: int) -> int:
    """The descriptor of an unnamed file in the directory of `partial_path`, or else of `partial_path`."""
    if hasattr(os, "O_TMPFILE") and DESCRIPTOR_DIRECTORY.is_dir():
        with suppress(OSError):
            return os.open(partial_path.parent, os.O_TMPFILE | os.O_WRONLY, mode)
    return os.open(partial_path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode)


def copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    with suppress(OSError, AttributeError):  # only root may change the owner
        os.chown(destination, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    destination.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def name_creation_errors(path: Path) -> Iterator[None]:
    """Report a failure on a lock file or partial file under `path`, the name that the user knows."""
    try:
        yield
    except OSError as error:
        is_denied = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
        reason = f"{error.strerror}{' (its directory is not writable)' * is_denied}"
        raise OSError(error.errno, reason, str(path)) from error


@contextmanager
def name_write_errors(path: Path | str) -> Iterator[None]:
    """A failed write has no file name, and a serializer may raise its own exception while it handles one."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, OSError):
            cause = cause.__context__
        if cause is None or cause.errno not in WRITE_ERROR_CODES or cause.filename:
            raise
        raise OSError(cause.errno, cause.strerror, str(path)) from error
