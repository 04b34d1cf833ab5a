"""The digests of the batches that each table has learned, in the net's own field.

The key ``batches`` has ``digests``, which lists each once, and ``tables``. That maps a set of them,
as a hexadecimal number whose bit k stands for digest k, to the nodes that hold just that set, each
with its total experience. If that has since changed, the node's digests lapse.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pgmpy_hd.files.dne.own_field import FIELD, MALFORMED, read_own
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.bins import same_levels
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, batches_of, experience_of, set_batches

BATCHES = "batches"


def spelled_batches(cpds: Mapping[str, DirichletCPD | None]) -> dict[str, Any] | None:
    holders: dict[frozenset[str], dict[str, float]] = defaultdict(dict)
    for node, cpd in cpds.items():
        if batches := batches_of(cpd):
            holders[batches][node] = float(f"{total_experience(cpd):.9g}")
    digests = sorted(frozenset().union(*holders))
    bits = {digest: 1 << place for place, digest in enumerate(digests)}
    tables = {f"{sum(bits[d] for d in batches):x}": nodes for batches, nodes in holders.items()}
    return {"digests": digests, "tables": tables} if tables else None


def restore_batches(net: Block, cpds: Mapping[str, DirichletCPD]) -> None:
    """Give each table its digests, unless its experience was since changed in Netica."""
    user = net.user_fields()
    if (noted := read_own(user).get(BATCHES)) is None:
        return
    try:
        for mask, totals in noted["tables"].items():
            bits = zip(noted["digests"], reversed(f"{int(mask, 16):b}"), strict=False)
            batches = frozenset(str(digest) for digest, bit in bits if bit == "1")
            for node, total in totals.items():
                if node in cpds and same_levels([total_experience(cpds[node])], [total]):
                    set_batches(cpds[node], batches)
    except MALFORMED:
        raise user.error(f"the {BATCHES} in the user field {FIELD} are damaged", FIELD) from None


def total_experience(cpd: DirichletCPD | None) -> float:
    return 0.0 if (experience := experience_of(cpd)) is None else float(experience.sum())
