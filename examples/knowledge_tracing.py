"""Knowledge tracing: when a skill is learned, with a guess and a slip for each question."""

import numpy as np
import pandas as pd

import pgmpy_hd as hd

KNOWS_AT_FIRST, LEARNS = 0.3, 0.15
truth = pd.DataFrame(
    {"guess": [0.1, 0.25, 0.4], "slip": [0.2, 0.1, 0.05]}, index=["essay", "choice", "true_false"]
)

rng = np.random.default_rng(0)


def attempts_of(learner: int) -> pd.DataFrame:
    attempt = np.arange(rng.integers(3, 25))
    learned_at = 0 if rng.random() < KNOWS_AT_FIRST else rng.geometric(LEARNS)
    asked = truth.iloc[rng.integers(len(truth), size=len(attempt))]
    chance = np.where(attempt >= learned_at, 1 - asked["slip"], asked["guess"])
    answer = np.where(rng.random(len(attempt)) < chance, "right", "wrong")
    index = pd.MultiIndex.from_product([[learner], attempt], names=["learner", "attempt"])
    return pd.DataFrame({"Question": asked.index, "Answer": answer}, index)


attempts = pd.concat(map(attempts_of, range(1000)))

first, later = ("Knows", 0), ("Knows", 1)
question, answer = ("Question", 0), ("Answer", 0)
states = {
    first: ["no", "yes"],
    later: ["no", "yes"],
    question: list(truth.index),
    answer: ["wrong", "right"],
}
model = hd.DynamicNetwork([(first, later), (first, answer), (question, answer)], latents={"Knows"})
model.add_cpds(
    # A zero stays zero, so nothing is forgotten. Columns are the parents' states.
    hd.DirichletCPD(later, 2, [[0.8, 0], [0.2, 1]], [first], [2], states),
    # These starting values say which hidden state is "yes".
    hd.DirichletCPD(
        answer, 2, [[0.7] * 3 + [0.2] * 3, [0.3] * 3 + [0.8] * 3], [first, question], [2, 3], states
    ),
)
model.fit(attempts)

rows = model.get_cpds(answer).to_frame()
estimates = pd.DataFrame({"guess": rows.loc["no"]["right"], "slip": rows.loc["yes"]["wrong"]})
transitions = model.get_cpds(later).to_frame()
print(pd.concat({"true": truth, "learned": estimates}, axis=1).round(2))
print(f"Chance to learn at an attempt: {transitions.loc['no', 'yes']:.3f} (true: {LEARNS})")
print(f"Chance to forget: {transitions.loc['yes', 'no']}")

engine, one = hd.BatchVariableElimination(model), attempts.loc[[0]]
trace = one.assign(
    forecast=engine.beliefs(one, ["Answer"], given="before")["Answer", "right"],
    knows_now=engine.beliefs(one, ["Knows"], given="so_far")["Knows", "yes"],
    path=engine.impute(one)["Knows"],
)
print(trace.head(10).round(2))
