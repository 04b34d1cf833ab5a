"""Reading text, and writing it so that a failure leaves the old file."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgmpy_hd.errors import InputError

FilePath = str | os.PathLike[str]


def read_text(path: FilePath, encoding: str) -> str:
    """Read a file with every kind of line end as a newline, and without a byte-order mark."""
    advice = 'Give its encoding, such as encoding="cp1252" or encoding="utf-16".'
    try:
        text = Path(path).read_text(encoding=encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: this is not {encoding} text. {advice}") from None
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read with encoding={encoding!r}: {error}.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: this is not {encoding} text. {advice}")
    return text.removeprefix("\ufeff")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Give a new file beside the target, which takes the target's place only if all goes well."""
    target = Path(path).resolve()
    draft = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, "Not a writable file")
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
