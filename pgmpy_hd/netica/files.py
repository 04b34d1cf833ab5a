"""Reading text, and writing it so that a failure leaves the old file."""

import os
import shutil
import uuid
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


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 beside the target, and put it in the target's place only when it is whole."""
    target = Path(path).resolve()
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        if target.exists():
            if not target.is_file() or not os.access(target, os.W_OK):
                raise PermissionError(13, "Not a writable file")
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
