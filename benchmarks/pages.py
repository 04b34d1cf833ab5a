"""Write the recorded figures into the manual: ``python -m benchmarks.pages``.

A page marks each place as ``<!-- figures: NAME -->``, and then ``<!-- end -->``.
"""

import re
from pathlib import Path
from typing import Any

from benchmarks.__main__ import LARGE
from benchmarks.figures import stored
from benchmarks.harness import duration
from benchmarks.truth.counting import BOUNDS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs" / "speed.md", ROOT / "docs" / "truth.md"]
PLACE = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _number(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _marked(text: str, is_met: bool) -> str:
    return text if is_met else f"**{text}**"


def _speed_rows(key: str) -> list[tuple[str, dict[str, Any]]]:
    runs = ((name, run) for name, run in stored()["speed"].items() if name not in LARGE)
    return [(f"`{name}`:", row) for name, run in runs for row in run["rows"] if key in row]


def _times_faster(row: dict[str, Any]) -> str:
    ratio = row["theirs"] / row["ours"]
    return _marked(_number(ratio), ratio >= row["target"])


def _found(row: dict[str, Any]) -> str:
    return _marked(_number(row["value"]), row["value"] <= row["target"])


def peers() -> str:
    rows = [
        [f"{name} {row['work']}", duration(row["ours"]), row["peer"], _times_faster(row)]
        for name, row in _speed_rows("peer")
    ]
    return _table(["Benchmark", "pgmpy_hd", "Peer", "Times faster"], rows)


def large() -> str:
    rows = []
    for name in LARGE:
        memory, race, once = stored()["speed"][name]["rows"]
        rows.append(
            [f"`{name}`", duration(race["ours"]), _times_faster(race), _found(once), _found(memory)]
        )
    return _table(["Network", "A case", "Times faster", "Set-up, in iterations", "Peak GB"], rows)


def limits() -> str:
    rows = [
        [f"{name} {r['work']}", _found(r), f"{r['target']:g}"] for name, r in _speed_rows("value")
    ]
    return _table(["Benchmark", "Found", "Aim"], rows)


def machine() -> str:
    return "; ".join(sorted({run["machine"] for run in stored()["speed"].values()})) + ".\n"


def headline() -> str:
    def faster(name: str) -> str:
        row = next(row for row in stored()["speed"][name]["rows"] if "peer" in row)
        return _number(row["theirs"] / row["ours"])

    return (
        f"With a fifth of the cells missing, an EM iteration on `alarm` is {faster('em')} times\n"
        f"faster than pyAgrum's, and entering one finding {faster('case-alarm')} times. A million\n"
        f"complete cases are fitted {faster('complete')} times faster than by pgmpy, and a test with\n"
        f"50,000 takers {faster('mirt')} times faster than by mirt. On tiny models and on one short\n"
        "sequence, compiled peers win. [Speed and scale](docs/speed.md) has the method, and\n"
        "[Truth](docs/truth.md) how often the intervals hold.\n"
    )


def truth() -> str:
    rows = []
    for name, run in stored()["truth"].items():
        cells = []
        for kind, (low, high) in BOUNDS.items():
            means = sorted(row["mean"] for row in run["rows"] if row["kind"] == kind)
            spell = _number if kind == "gain" else lambda share: f"{100 * share:.1f}"
            ends = {_marked(spell(mean), low <= mean <= high): 0 for mean in means[:1] + means[-1:]}
            cells.append("\N{EN DASH}".join(ends))
        rows.append([f"`{name}`", *cells])
    return _table(["Model", "Coverage, %", "False alarms, %", "Gain", "Best maximum, %"], rows)


def refreshed(page: Path) -> str:
    makers = {make.__name__: make for make in (peers, large, limits, machine, headline, truth)}
    return PLACE.sub(lambda m: f"{m[1]}\n{makers[m[2]]()}\n{m[3]}", page.read_text("utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page), "utf-8")
