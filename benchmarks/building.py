"""Building networks."""

import pgmpy_hd as hd
from benchmarks.harness import at_most, duration, say, timed

LEVELS = ["High", "Medium", "Low"]


def _assessment(n_spokes: int) -> hd.Network:
    hub, spoke = hd.Network(), hd.Network([("Skill", "Correct")])
    hub.add_node("Skill")
    hub.add_cpds(hd.DiBello("normal").to_cpd("Skill", LEVELS))
    spoke.add_cpds(hd.DiBello().to_cpd("Correct", ["Yes", "No"], {"Skill": LEVELS}, 10))
    for task in range(n_spokes):
        hub.adjoin(spoke, {"Correct": f"Task{task}"}, tie=True)
    return hub


def many_spokes() -> None:
    few, many = (timed(lambda n=n: _assessment(n))[0] for n in (1000, 10_000))
    say(f"adjoining 1,000 spokes: {duration(few)}")
    at_most("ten times the spokes take longer by", many / few, 12)
