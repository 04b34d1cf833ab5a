"""From the text of a .dne file to its tree, in which each block has all that its classes give it."""

import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace

from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.files.dne.tree import TABLE_FIELDS, Block, Field, Value

MAX_NESTING = 80  # a table nests once for each parent; far deeper would overflow Python's stack

_TOKEN = re.compile(
    r"""(?:\s++|//[^\n]*+|/\*.*?\*/)*+
    ( "(?:[^"\\]++|\\.)*+" | /[*\#] | [(){};,="] | (?:[^\s(){};,="/]++|/(?![/*\#]))++ | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_NESTING_COMMENT = re.compile(r"/#|#/")
_NUMBERS = re.compile(r"(?:\s*+[-+.0-9eE]++\s*+,)++")
# Most entries are plain, and taken in one bite: a field that holds a word or a string, a list of
# these or a list of lists of words, and a block of plain entries. The rest goes token by token.
_WORD = r"[-+.\w\#@]++"
_WORDS = rf"\(\s*+(?:{_WORD}(?:\s*+,\s*+{_WORD})*+\s*+)?\)"
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRINGS = re.compile(_STRING, re.DOTALL)
_PLAIN_ENTRY = re.compile(
    rf"""(\w++) (?:
        \s*+ = \s*+ (?:
            ({_WORD} | {_STRING})
            | ({_WORDS})
            | \( \s*+ ({_WORDS} (?:\s*+,\s*+{_WORDS})*+) \s*+ \)
            | \( \s*+ ({_STRING} (?:\s*+,\s*+{_STRING})*+) \s*+ \)
        ) \s*+ ;
        | \s++ (\w++) \s*+ \{{
    ) \s*+""",
    re.VERBOSE | re.DOTALL,
)
_BLOCK_END = re.compile(r"\}[\s;]*+")
_MAX_PLAIN_DEPTH = 3  # net, node, user block; a block that proves not to be plain is read again
_PUNCTUATION = {"(", ")", "{", "}", ";", ",", "=", ""}
MAX_INHERITED = 1_000_000  # entries in the whole file; classes of classes can double them
Key = tuple[str, str | None]  # a block's type and name


def parse(text: str) -> Block:
    return _Inheritance().flatten(Block("file", entries=_Parser(text).entries(0, closing="")))


class _Parser:
    """Recursive descent, with one token of look-ahead."""

    def __init__(self, text: str) -> None:
        self._text, self._start, self._end = text, 0, 0
        self._counted, self._line = 0, 1
        self._token = ""
        self._advance()

    def _advance(self) -> str:
        """Give the present token, and find the next."""
        present = self._token
        while True:
            match = _TOKEN.match(self._text, self._end)
            assert match is not None
            self._token, self._start, self._end = match[1], match.start(1), match.end()
            if self._token in ('"', "/*"):
                what = "string" if self._token == '"' else "comment"
                raise self._error(f"the {what} that starts here is never closed")
            if self._token != "/#":
                return present
            self._skip_nesting_comment()

    def _skip_nesting_comment(self) -> None:
        depth = 1
        for mark in _NESTING_COMMENT.finditer(self._text, self._end):
            depth += 1 if mark[0] == "/#" else -1
            if not depth:
                self._end = mark.end()
                return
        raise self._error("the comment that starts here is never closed")

    def _here(self) -> int:
        self._line += self._text.count("\n", self._counted, self._start)
        self._counted = self._start
        return self._line

    def _error(self, cause: str) -> InputError:
        return InputError(f"line {self._here()}: {cause}.")

    def _unexpected(self, wanted: str) -> InputError:
        found = shown(self._token) if self._token else "the end of the file"
        return self._error(f"expected {wanted}, but found {found}")

    def _word(self, wanted: str) -> str:
        if self._token in _PUNCTUATION or self._token.startswith('"'):
            raise self._unexpected(wanted)
        return self._advance()

    def _deeper(self, depth: int) -> int:
        if depth >= MAX_NESTING:
            raise self._error(f"the nesting is deeper than the limit of {MAX_NESTING}")
        return depth + 1

    def entries(self, depth: int, closing: str) -> tuple[Field | Block, ...]:
        entries = tuple(self._entries(depth, closing))
        if self._token != closing:
            raise self._error("the file ends before a closing '}', so it may have been cut short")
        self._advance()
        return entries

    def _entries(self, depth: int, closing: str) -> Iterator[Field | Block]:
        while self._token not in (closing, ""):
            if self._token == ";":
                self._advance()
                continue
            if depth:
                plain, end, _ = self._plain_entries(self._start, self._here(), depth)
                if plain:
                    self._end = end
                    self._advance()
                    yield from plain
                    continue
            line = self._here()
            word = self._word("a field, an object or '}'" if closing else "a bnet")
            if self._token != "=":
                yield self._block(word, line, depth)
                continue
            self._advance()
            value = self._value(depth)
            if self._token not in (";", "}") and not isinstance(value, Block):
                hint = " (are its parentheses balanced?)" if isinstance(value, list) else ""
                raise self._unexpected(f"';' after the value of {word}{hint}")
            yield Field(word, value, line)

    def _plain_entries(
        self, place: int, line: int, depth: int
    ) -> tuple[list[Field | Block], int, int]:
        """Give the plain entries that start at a place, and the place and line at which they end."""
        entries: list[Field | Block] = []
        while depth <= _MAX_PLAIN_DEPTH and (match := _PLAIN_ENTRY.match(self._text, place)):
            word, value, words, rows, strings, name = match.groups()
            end, last_line = match.end(), line + match[0].count("\n")
            if name:
                inner, end, last_line = self._plain_entries(end, last_line, depth + 1)
                if word == "define" or not (closing := _BLOCK_END.match(self._text, end)):
                    break
                entries.append(Block(word, name, tuple(inner), line=line))
                end, last_line = closing.end(), last_line + closing[0].count("\n")
            else:
                if words:
                    value = words[1:-1].replace(",", " ").split()
                elif rows:
                    spaced = rows[:-1].replace(",", " ").replace("(", " ")
                    value = [row.split() for row in spaced.split(")")]
                elif strings:
                    value = _STRINGS.findall(strings)
                entries.append(Field(word, value, line))
            place, line = end, last_line
        return entries, place, line

    def _block(self, type_: str, line: int, depth: int) -> Block:
        is_class = type_ == "define"
        if is_class:
            type_ = self._word("the type of a class")
        name = None if self._token == "{" else self._word(f"'=' or a name after {shown(type_)}")
        bases = self._list(depth) if self._token == "(" else []
        if self._token != "{" or not all(isinstance(base, str) for base in bases):
            raise self._unexpected(f"'{{' after {shown(f'{type_} {name}')}")
        self._advance()
        entries = self.entries(self._deeper(depth), "}")
        return Block(type_, name, entries, tuple(bases), is_class, line)

    def _value(self, depth: int) -> Value:
        if self._token == "(":
            return self._list(depth)
        if self._token in _PUNCTUATION:
            raise self._unexpected("a value")
        line, token = self._here(), self._advance()
        if token[0].isalpha() and (self._token == "{" or self._names_block()):
            return self._block(token, line, depth)
        return token

    def _names_block(self) -> bool:
        if self._token in _PUNCTUATION:
            return False
        following = _TOKEN.match(self._text, self._end)
        return following is not None and following[1] == "{"

    def _list(self, depth: int) -> list[Value]:
        depth, line = self._deeper(depth), self._here()
        items: list[Value] = []
        while True:
            # Tables make up most of a large file, so take a run of numbers in one bite.
            if run := _NUMBERS.match(self._text, self._end):
                items += run[0].replace(",", " ").split()
                self._end = run.end()
            self._advance()
            items.append(None if self._token in (",", ")") else self._value(depth))
            if self._token == ")":
                self._advance()
                return [] if items == [None] else items
            if self._token != ",":
                raise self._unexpected(f"',' or ')' in the parentheses opened on line {line}")


class _Inheritance:
    """Copies the entries of classes, which ``define`` declares, into the blocks that name them."""

    def __init__(self) -> None:
        self._n_inherited = 0

    def flatten(self, block: Block, outer: ChainMap[Key, Block] | None = None) -> Block:
        """Resolve the classes of all the blocks inside one."""
        if not _has_heirs(block):
            return block
        known: ChainMap[Key, Block] = ChainMap() if outer is None else outer.new_child()
        entries = []
        for entry in block.entries:
            if isinstance(entry, Block):
                entry = self.flatten(entry, known)
                for base in entry.bases:
                    if (entry.type, base) not in known:
                        raise entry.error(f"its class {base} is not defined above it")
                    entry = self._inherit(entry, known[entry.type, base], entry)
                known[entry.type, entry.name] = entry = replace(entry, bases=())
            entries.append(entry)
        return block.with_entries(entries)

    def _inherit(self, block: Block, base: Block, heir: Block) -> Block:
        self._n_inherited += len(base.entries) + len(block.entries)
        if self._n_inherited > MAX_INHERITED:
            raise heir.error(f"the classes expand past the limit of {MAX_INHERITED:,} entries")
        inherited = {_key(entry): entry for entry in base.entries}
        if "probs" in block or "functable" in block:  # either one is the node's table
            inherited.pop("probs", None)
            inherited.pop("functable", None)
        added = []
        for entry in block.entries:
            overridden = inherited.get(_key(entry))
            if isinstance(entry, Block) and isinstance(overridden, Block) and entry.entries:
                entry = self._inherit(entry, overridden, heir)
            if overridden is None:
                added.append(entry)
            else:
                inherited[_key(entry)] = entry
        entries = [*inherited.values(), *added]
        return block.with_entries(sorted(entries, key=_needs_parents))


def _has_heirs(block: Block) -> bool:
    inner = [entry for entry in block.entries if isinstance(entry, Block)]
    return bool(inner) and any(entry.bases or _has_heirs(entry) for entry in inner)


def _key(entry: Field | Block) -> str | Key:
    return entry.name if isinstance(entry, Field) else (entry.type, entry.name)


def _needs_parents(entry: Field | Block) -> bool:
    return isinstance(entry, Block) or entry.name in TABLE_FIELDS
