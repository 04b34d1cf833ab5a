"""The error and the warnings that users meet."""

import inspect
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Self

_NUMPY_SCALAR = re.compile(r"np\.(?:u?int\d+|float\d+|str_)\(([^()]*)\)")
_OWN_FRAMES = (os.path.dirname(__file__) + os.sep, os.sep + "pgmpy" + os.sep)
_noted: ContextVar[list[str] | None] = ContextVar("noted", default=None)


class Advice(NamedTuple):
    """A cure that a program and the command spell differently."""

    in_python: str
    in_command: str


class _Advised(Exception):
    """A cause with its cure. The text has Python's spelling of the cure."""

    def __init__(self, cause: str = "", advice: Advice | None = None) -> None:
        super().__init__(f"{cause} {advice.in_python}" if advice else cause)
        self._cause, self._advice = cause, advice

    def _for_command(self) -> str:
        return f"{self._cause} {self._advice.in_command}" if self._advice else self._cause

    def _after(self, prefix: str) -> Self:
        stop = "" if self._advice or self._cause.endswith((".", "?")) else "."
        return type(self)(f"{prefix}{self._cause}{stop}", self._advice)


class InputError(_Advised, ValueError):
    """A model, an option, a case or a file cannot be used. The message names cause and place."""


class PgmpyHdWarning(_Advised, UserWarning):
    """The base class of every warning of this package."""


class ConvergenceWarning(PgmpyHdWarning):
    """EM stopped at ``max_iter`` or found its maximum only once, or chains mixed poorly."""


class DataWarning(PgmpyHdWarning):
    """The cases were used, but perhaps not as their author meant."""


class ModelWarning(PgmpyHdWarning):
    """Something in the model was filled in, opened or dropped."""


class EstimateWarning(PgmpyHdWarning):
    """An estimate is infinite, lies on a boundary or is not identified."""


def placed(prefix: str, error: InputError) -> InputError:
    """Put a place, such as a file's name, in front of an error. It keeps its advice."""
    return error._after(prefix)


@contextmanager
def located(prefix: str) -> Iterator[None]:
    """Apply `placed` to any `InputError` that is raised inside."""
    try:
        yield
    except InputError as error:
        raise placed(prefix, error) from None


@contextmanager
def restored_on_error(owner: object) -> Iterator[None]:
    """Give an object its old attributes back after any error, or Ctrl-C, that is raised inside."""
    before = dict(vars(owner))
    try:
        yield
    except BaseException:
        owner.__dict__ = before
        raise


def for_command(message: object) -> str:
    """Give the text of any error or warning, with our advice as the command's options."""
    return message._for_command() if isinstance(message, _Advised) else str(message)


def warn(message: str, category: type[PgmpyHdWarning], advice: Advice | None = None) -> None:
    """Warn at the line of the user's own code."""
    warning = category(message, advice)
    if (noted := _noted.get()) is not None:
        noted.append(str(warning))
    frame, level = inspect.currentframe(), 1
    while frame is not None and any(part in frame.f_code.co_filename for part in _OWN_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Keep the texts of our warnings, even of those that the user's filters hide."""
    messages: list[str] = []
    token = _noted.set(messages)
    try:
        yield messages
    finally:
        _noted.reset(token)


def shown(value: object) -> str:
    """Quote a user's value for a message, without NumPy's type names and at a readable length."""
    text = _NUMPY_SCALAR.sub(r"\1", repr(value))
    return text if len(text) <= 80 else text[:77] + "..."


def listed(values: Iterable[object], limit: int = 12) -> str:
    """Quote the first few of a user's values for a message."""
    return abridged([shown(value) for value in values], limit)


def abridged(parts: list[str], limit: int = 5, separator: str = ", ") -> str:
    """Join the first few parts of a message, and count the rest."""
    rest = f" and {len(parts) - limit} more" if len(parts) > limit else ""
    return separator.join(parts[:limit]) + rest
