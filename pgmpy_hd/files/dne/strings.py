"""The escapes and encodings of strings in .dne files."""

import re

_ESCAPE = re.compile(rb"\\(?:([0-9A-F]{2})|\s+|(.))", re.DOTALL)
_UNESCAPED = {b"n": b"\n", b"t": b"\t", b"f": b"\f", b"b": b"\b", b"r": b"\r", b"|": b""}
_ESCAPED = {ord("\n"): r"\n", ord("\t"): r"\t", ord('"'): r"\"", ord("\\"): r"\\"}
_UTF16_MARK = b"\xff\xfe"


def decode(token: str) -> str:
    """Give the text of a quoted string. Netica has stored three encodings in these escapes."""
    plain = token[1:-1].replace('\\"', '"')
    if "\\" not in plain:
        return plain

    def unescape(match: re.Match[bytes]) -> bytes:
        hex_digits, character = match.groups(b"")
        if hex_digits:
            return bytes.fromhex(hex_digits.decode())
        return _UNESCAPED.get(character, character)

    data = _ESCAPE.sub(unescape, token[1:-1].encode())
    if data.startswith(_UTF16_MARK):
        return data.decode("utf-16", "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def encode(text: str) -> str:
    """Quote text in ASCII. Other characters go as UTF-16, as Netica itself writes them."""
    data = text.encode() if text.isascii() else _UTF16_MARK + text.encode("utf-16-le", "replace")
    return '"' + "".join(map(_escaped, data)) + '"'


def _escaped(byte: int) -> str:
    printable = ord(" ") <= byte <= ord("~")
    return _ESCAPED.get(byte) or (chr(byte) if printable else f"\\{byte:02X}")
