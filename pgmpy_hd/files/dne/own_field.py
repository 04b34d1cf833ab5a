"""The user field ``pgmpy_hd``: JSON for what Netica has no place for.

A node's field holds its family and the names that Netica forbids; the net's, its laws and batches.

Each has the format's ``version``, now 3. Every later release reads versions 1 to 3. A node's keys:

- ``name``, ``states``, ``sets``: from a name in the file to the name in the model, for names that
  Netica forbids.
- ``has_title``, ``has_state_titles``: true if titles that spell such names are the model's own.
- ``bins``: the bins' ``means`` and ``sds``, with their ``thresholds``. They lapse if ``levels`` has
  since changed.
- ``thetas``: the node's ``levels``, if they are there only for Peanut. Levels that were since
  changed are values.
- ``two_slices``: true on each node of a dynamic network, whose ``name`` is then a pair.
- ``terms``: for a gate without a table, its ``experience`` by term, and the ``labels`` of its
  parents and states. If those have since changed, the file is refused.
- ``covariate``, ``latent``: true for such a node. A real-valued covariate has the one state ``any
  number``, and its children have ``terms`` and no table.
- ``family``: ``{"DiBello": {argument: value}}``, or another built-in family. It is used only while
  it gives the stored table.
- ``fitted``: true if the family's values are estimates.
- ``learned_rows``: for a family with ``priors``, the counts seen so far, each row scaled to 1.
- ``no_experience``: true if the net's ``priorWeight`` does not apply.

The net's keys:

- ``laws``: each law's ``parameter``, ``nodes``, ``sd`` and ``design`` (``index``, ``columns``,
  ``data``). A node that the file no longer has leaves its laws, with a warning.
- ``batches``, ``joint``: see batches.py and joint_law.py.

Values are JSON's own, with a list for a tuple, or an object with one key: ``map`` (a list of
pairs), ``set``, ``interval`` (left, right, closed), ``timestamp``, ``date``, ``timedelta``, or
``scipy`` (a distribution's name, arguments and keywords). A name of any other type is written as
text, with a warning.
"""

import dataclasses
import datetime
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from scipy import stats

from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.families.catalog import BUILT_IN_FAMILIES
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.tables.labels import plain

FIELD = "pgmpy_hd"
VERSION = 3
BINS, THETAS, TWO_SLICES, TERMS = "bins", "thetas", "two_slices", "terms"
_TEXTUAL: dict[str, tuple[Any, Any]] = {
    "timestamp": (datetime.datetime, pd.Timestamp),
    "date": (datetime.date, datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, pd.Timedelta),
}
# What JSON of another shape than ours raises where it is used.
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError)


class NotPortableError(Exception):
    """A value has no spelling in the field."""


def read_own(user: Block) -> dict[str, Any]:
    """Give a node's or a net's field as JSON; empty if there is none."""
    if not (text := user.text(FIELD)):
        return {}
    try:
        content = _DECODER.decode(text)
        version = content["version"]
    except OverflowError:
        cause = f"the user field {FIELD} holds a number that is too large"
        raise user.error(cause, FIELD) from None
    except MALFORMED:
        raise user.error(f"the user field {FIELD} is damaged", FIELD) from None
    if version not in range(1, VERSION + 1):
        raise user.error(
            f"the user field {FIELD} has format version {shown(version)}, but this release reads "
            f"up to version {VERSION}. Upgrade pgmpy_hd",
            FIELD,
        )
    return content


def _finite(kind: Callable[[str], float]) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if math.isinf(float(text)):
            raise OverflowError
        return kind(text)

    return parse


_DECODER = json.JSONDecoder(parse_int=_finite(int), parse_float=_finite(float))


def own_text(content: dict[str, Any]) -> str | None:
    """Spell the field in today's version, unless it has nothing to say."""
    entries = {key: content[key] for key in sorted(content) if key != "version"}
    return json.dumps({"version": VERSION, **entries}) if entries else None


def to_json(value: Any) -> Any:
    """Spell a label or an argument. A tuple is a list; other types are objects with one key."""
    value = plain(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, tuple):
        return list(map(to_json, value))
    if isinstance(value, frozenset):
        return {"set": sorted(map(to_json, value), key=repr)}
    if isinstance(value, Mapping):
        return {"map": list(map(to_json, value.items()))}
    if isinstance(value, pd.Interval):
        return {"interval": to_json((value.left, value.right, value.closed))}
    for tag, (kind, _) in _TEXTUAL.items():
        if isinstance(value, kind):
            return {tag: str(value)}
    if type(value) is BUILT_IN_FAMILIES.get(type(value).__name__):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        arguments = {
            name: to_json(given) for name, given in fields.items() if given not in (None, ())
        }
        return {type(value).__name__: arguments}
    name = getattr(getattr(value, "dist", None), "name", None)
    if isinstance(name, str) and type(getattr(stats, name, None)) is type(value.dist):
        return {"scipy": to_json((name, value.args, value.kwds))}
    raise NotPortableError


def from_json(value: Any) -> Any:
    if not isinstance(value, (list, dict)):
        return value
    try:
        return _from_json(value)
    except MALFORMED:
        raise InputError(f"the user field {FIELD} is damaged at {shown(value)}") from None


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag in BUILT_IN_FAMILIES:
        return BUILT_IN_FAMILIES[tag](**{name: _from_json(v) for name, v in content.items()})
    content = _from_json(content)
    if tag == "scipy":
        name, args, kwds = content
        if not isinstance(getattr(stats, name), stats.rv_continuous):
            raise KeyError(name)
        return getattr(stats, name)(*map(float, args), **{k: float(v) for k, v in kwds.items()})
    if tag == "interval":
        return pd.Interval(*content)
    if tag == "set":
        return frozenset(content)
    if tag == "map":
        return dict(content)
    _, from_text = _TEXTUAL[tag]
    return from_text(content)
