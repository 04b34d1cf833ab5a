"""Legal Netica names for any labels, and the record by which the labels are read back."""

import re
from collections.abc import Hashable, Iterable

from pgmpy_hd.errors import ModelWarning, shown, warn
from pgmpy_hd.files.dne.own_field import NotPortableError, to_json
from pgmpy_hd.tables.labels import NETICA_LENGTH, NETICA_NAME

_SUFFIX = 8  # characters left for an underscore and a count


def legal_ids(
    labels: Iterable[Hashable], prefix: str, taken: Iterable[str | None] = ()
) -> list[str]:
    """Give each label a distinct legal name, which is the label itself wherever it can be."""
    labels, taken = list(labels), set(taken)
    kept = {x for x in labels if isinstance(x, str) and NETICA_NAME.fullmatch(x) and x not in taken}
    taken |= kept
    tries: dict[str, int] = {}
    ids = []
    for label in labels:
        name = str(label)
        if label not in kept:
            stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
            name = stem = (stem if stem[:1].isalpha() else prefix + stem)[:NETICA_LENGTH]
            while name in taken:
                tries[stem] = tries.get(stem, 1) + 1
                name = f"{stem[: NETICA_LENGTH - _SUFFIX]}_{tries[stem]}"
            taken.add(name)
        ids.append(name)
    return ids


def renamed(ids: Iterable[str], labels: Iterable[Hashable]) -> dict[str, object]:
    """Give, for our user field, the labels that their ids do not spell."""
    names = {}
    for name, label in zip(ids, labels, strict=True):
        if label != name:
            try:
                names[name] = to_json(label)
            except NotPortableError:
                notice = f"The name {shown(label)} is written as text, and so comes back."
                warn(notice, ModelWarning)
                names[name] = str(label)
    return names
