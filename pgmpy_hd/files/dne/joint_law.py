"""The tables' shares in a joint law, in the net's own field.

The key ``joint`` has each table's share, by node: the ``law``'s name, a ``slot`` that tied tables
share, and two sums as a ``check``; if these have since changed, it lapses. ``basis`` (default: the
identity) times ``weights`` has a row for each cell. Each is its two sizes and its little-endian
32-bit floats in base64. Without ``weights``, only alphas were carried.
"""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.files.dne.batches import total_experience
from pgmpy_hd.files.dne.own_field import FIELD, MALFORMED, read_own
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, set_share, share_of
from pgmpy_hd.tables.joint_law import Loadings, Share
from pgmpy_hd.tables.tabular import rows_of

JOINT = "joint"
_SINGLE = 1e-5  # Netica saves in single precision


def spelled_shares(cpds: Mapping[str, DirichletCPD | None]) -> dict[str, Any]:
    entries = {}
    for node, cpd in cpds.items():
        if cpd and (share := share_of(cpd)):
            matrices = {k: _spelled(m) for k, m in vars(share.loadings).items() if m is not None}
            entries[node] = {"law": share.law, "slot": share.slot, "check": _check(cpd), **matrices}
    return entries


def restore_shares(net: Block, cpds: Mapping[str, DirichletCPD]) -> None:
    """Give each table its share, unless it or its experience was since changed in Netica."""
    user, ranks = net.user_fields(), dict[str, int]()
    try:
        for node, entry in read_own(user).get(JOINT, {}).items():
            if node in cpds and np.allclose(_check(cpds[node]), entry["check"], _SINGLE, 0):
                own = Loadings(
                    **{k: _matrix(*entry[k]) for k in ("weights", "basis") if k in entry}
                )
                law, n_cells = str(entry["law"]), rows_of(cpds[node]).size
                if own.weights is not None:
                    n_directions, rank = own.weights.shape
                    shape = (n_directions,) * 2 if own.basis is None else own.basis.shape
                    if shape != (n_cells, n_directions) or ranks.setdefault(law, rank) != rank:
                        raise ValueError
                set_share(cpds[node], Share(law, int(entry["slot"]), np.arange(n_cells), own))
    except MALFORMED:
        raise user.error(f"the {JOINT} law in the user field {FIELD} is damaged", FIELD) from None


def _check(cpd: DirichletCPD) -> list[float]:
    """Give two sums that change with the experience, the table and the order of its cells."""
    cells = rows_of(cpd).ravel()
    sums = total_experience(cpd), cells @ (2 + np.sin(np.arange(len(cells))))
    return [float(f"{total:.9g}") for total in sums]


def _spelled(matrix: Array) -> list[Any]:
    return [*matrix.shape, base64.b64encode(matrix.astype("<f4").tobytes()).decode()]


def _matrix(n_rows: int, n_columns: int, text: str) -> Array:
    numbers = np.frombuffer(base64.b64decode(text, validate=True), "<f4")
    return np.asarray_chkfinite(numbers.reshape(n_rows, n_columns))
