"""Inheritance in .dne files: each block gets its own copy of what its classes give it."""

from collections import ChainMap
from dataclasses import replace

from pgmpy_hd.files.dne.tree import TABLE_FIELDS, Block, Field

MAX_INHERITED = 1_000_000  # entries in the whole file; classes of classes can double them

Key = tuple[str, str | None]  # a block's type and name


class Flattener:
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
            twin = inherited.get(_key(entry))
            if isinstance(entry, Block) and isinstance(twin, Block) and entry.entries:
                entry = self._inherit(entry, twin, heir)
            if twin is None:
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
