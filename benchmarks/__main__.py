"""Run the benchmarks: ``python -m benchmarks [NAME ...]`` from the top of the checkout."""

import argparse
import importlib
import subprocess
import sys

from benchmarks.figures import record
from benchmarks.harness import ROWS, machine, peak_memory

LARGE = ("andes", "pigs", "pathfinder", "barley", "munin1", "link")
BENCHMARKS = {
    "em": "networks:em_iteration",
    **{name: f"networks:large_network:{name}:20" for name in LARGE},
    **{
        f"{name}-50": f"networks:large_network:{name}:50"
        for name in ("alarm", "hepar2", "andes", "pigs")
    },
    "complete": "complete_data:million_cases",
    "mirt": "items:against_mirt",
    "bank": "items:large_bank",
    "small": "items:small_fit",
    "threads": "scaling:threads",
    "scaling": "scaling:ten_times",
    "wide": "scaling:wide_cases",
    "budget": "scaling:budget",
    "dina": "items:ecpe_dina",
    "2pl": "regressions:one_trait:sat12:2PL",
    "3pl": "regressions:one_trait:sat12:3PL",
    "graded": "regressions:one_trait:students:graded",
    "groups": "regressions:two_groups",
    "timss": "groups:timss",
    "pisa": "covariates:pisa",
    "covariates": "covariates:many",
    "bifactor": "regressions:bifactor",
    "llm": "regressions:ecpe_additive",
    **{name: f"laws:shared:{name}" for name in ("one-slope", "rating-scale", "rasch", "lltm")},
    **{name: f"overall:{name}" for name in ("m2", "information", "plausible")},
    "sat12-3pl": "crawls:sat12_3pl",
    "ecpe-gdina": "crawls:gdina:ecpe",
    "fraction-gdina": "crawls:gdina:fraction",
    "tracing": "sequences:knowledge_tracing",
    "srhs": "sequences:srhs",
    "symbols": "sequences:many_symbols",
    **{f"states-{n}": f"sequences:many_states:{n}" for n in (8, 16)},
    **{f"million-{n}": f"sequences:million_slices:{n}" for n in (2, 16)},
    **{f"gate-{n}": f"gates:wide_or:{n}" for n in (20, 200, 1000)},
    "gate-sizes": "gates:by_size",
    "read-cases": "files:case_file",
    "command": "files:command",
    "read-dne": "files:network_file",
    "spokes": "building:many_spokes",
    "left-out": "judging:left_out",
    "left-out-items": "judging:many_items",
    "sensitivity": "judging:sensitivity",
    **{f"case-{n}": f"one_case:one_case:{n}" for n in ("alarm", "hepar2", "aced", "andes")},
    "errors": "errors:with_gaps",
    "errors-hidden": "errors:progression",
    "sweep": "sweep:sweep",
    "false-alarms": "false_alarms:false_alarms",
    "false-alarms-other": "false_alarms:other_tables",
    "planted": "false_alarms:planted",
    "jags": "sampling:against_jags",
    "mcmc": "sampling:with_gaps",
    "sbc": "calibration:rank_calibration",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--record", action="store_true", help="keep the figures for the manual")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if arguments.inside:
        module, function, *words = BENCHMARKS[arguments.names[0]].split(":")
        getattr(importlib.import_module(f"benchmarks.{module}"), function)(*words)
        print(f"  peak memory of the process: {peak_memory() / 2**20:,.0f} MB")
        if arguments.record and ROWS:
            record("speed", arguments.names[0], ROWS, machine=machine(), peak=peak_memory())
        return 0
    print(machine())
    failed = 0
    for name in arguments.names or BENCHMARKS:
        print(f"\n{name}", flush=True)
        # A process of its own gives each benchmark its own peak of memory.
        failed |= subprocess.call(
            [sys.executable, "-m", "benchmarks", "--inside", name, *["--record"] * arguments.record]
        )
    return failed


if __name__ == "__main__":
    sys.exit(main())
