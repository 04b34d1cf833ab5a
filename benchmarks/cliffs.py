"""The work of `cliff_work`, beside release 0.1.0."""

from pathlib import Path

from benchmarks.harness import check_agreement, compare
from benchmarks.released import CHECKOUT, released, run_in

TARGETS = {
    "skills": 15,
    "unrolled": 8,
    "sparse_columns": 5,
    "monotone": 10,
    "likelihoods": 10,
    "network_errors": 10,
    "item_errors": 10,
}
# The checkout comes last on the path, so that only the benchmarks are taken from it.
_RUN = """
import runpy, sys
sys.path.append(sys.argv.pop())
runpy.run_module("benchmarks.cliff_work", run_name="__main__")
"""


def cliff(name: str) -> None:
    def measured(folder: Path) -> list[float]:
        return list(map(float, run_in(folder, _RUN, name, CHECKOUT).split()))

    ours, result = measured(CHECKOUT)
    with released() as folder:
        theirs, expected = measured(folder)
    compare(f"{name}, CPU time", ours, "0.1.0", theirs, TARGETS[name])
    check_agreement("the results, relative to their size,", result / expected - 1, 1e-5)
