"""The one exception for mistakes that a user can fix."""

import errno
import os
import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path

# Failures that say nothing about a file's content.
SYSTEM_ERROR_CODES = (
    errno.EACCES,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EMFILE,
    errno.ENOENT,
    errno.ENOMEM,
    errno.ENOSPC,
    errno.EPERM,
    errno.EROFS,
)


class SemaeError(ValueError):
    """Bad input or settings. The message names the cause and, where there is one, the remedy."""


def listed(values: Iterable[object], most: int = 12) -> str:
    names = [str(value) for value in values]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise SemaeError(f"{name} is {value!r}; choose from {listed(choices, 40)}.")


def check_number(
    name: str, value: object, low: float = 0, high: float = float("inf"), whole: bool = False
) -> None:
    kind = Integral if whole else Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        bounds = f"of at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
        raise SemaeError(f"{name} is {value!r}; it must be a {'whole ' * whole}number {bounds}.")


def check_exists(path: Path, expected_type: str) -> None:
    """Unlike `Path.exists`, it tells a missing path from one that may not be accessed."""
    try:
        path.stat()
    except FileNotFoundError:
        raise SemaeError(f"{path}: no such {expected_type}.") from None
    except OSError as error:
        raise SemaeError(describe(error)) from None


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Name the file in whatever its parser raises: each library has its own exceptions for damage."""
    try:
        yield
    except SemaeError as error:
        if str(error).startswith(str(path)):
            raise
        raise SemaeError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise SemaeError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except ImportError:
        raise
    except MemoryError:
        raise SemaeError(f"{path}: there is not enough memory to read it.") from None
    except RecursionError:
        raise SemaeError(f"{path}: its content is nested past the limit of what can be read.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in SYSTEM_ERROR_CODES:
            raise SemaeError(f"{error.filename or path}: {os.strerror(error.errno)}.") from error
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise SemaeError(f"{path}: cannot be read; it may be truncated or damaged ({reason}).") from error


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, SemaeError | OSError) else f"{type(error).__name__}: {error}"


def explained(error: Exception) -> str:
    if os.environ.get("SEMAE_DEBUG"):
        traceback.print_exception(error)
    hint = "" if isinstance(error, SemaeError | OSError) else " (SEMAE_DEBUG=1 shows the traceback)"
    return describe(error) + hint
