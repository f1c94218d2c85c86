"""Errors that users can act on. Their statuses are those of the C header."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

AnyPath = str | PathLike[str]


class VirgoError(Exception):
    """Bad input, or a failure that all ranks have been told of.

    Examples
    --------
    >>> try:
    ...     open_run("absent")
    ... except VirgoError as error:
    ...     print(error)
    absent: no such run folder
    """

    status = 1
    agreed = False  # true once every rank is raising this same error


class ModelError(VirgoError):
    """The model folder cannot be used."""

    status = 2


class StorageError(VirgoError):
    """A file cannot be read or written."""

    status = 3


class UnexpectedError(VirgoError):
    """Anything else, such as a failed allocation."""

    status = 4


def explain(error: BaseException) -> VirgoError:
    """Turn any exception into one with a status and a one-line message."""
    if isinstance(error, VirgoError):
        return error
    if isinstance(error, OSError) and error.filename:
        return StorageError(f"{error.filename}: {error.strerror}")
    return UnexpectedError(f"{type(error).__name__}: {last_line(error)}".removesuffix(": "))


def last_line(error: BaseException | str) -> str:
    """The cause alone: some libraries put a traceback before it."""
    return str(error).strip().rpartition("\n")[2]


@contextmanager
def about(path: AnyPath) -> Iterator[None]:
    """Put the path, as the user typed it, before the message of what goes wrong inside."""
    try:
        yield
    except VirgoError as error:
        # One that is agreed on may have reached other ranks elsewhere, and must read the same.
        if not error.agreed and not str(error).startswith(str(path)):
            error.args = (f"{path}: {error}",)
        raise
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StorageError(f"{path}: {error.strerror or last_line(error)}") from error


@contextmanager
def about_input(path: AnyPath) -> Iterator[None]:
    """Like `about`, around a collective call: all ranks leave that with the same error."""
    try:
        yield
    except VirgoError as error:
        if error.status == VirgoError.status and not str(error).startswith(str(path)):
            error.args = (f"{path}: {error}",)
        raise
