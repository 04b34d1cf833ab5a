"""The E-step and other exact inference in static networks, for many cases at once.

Tables go in, and counts come out, as one vector of *cells*: the layout of `FlatNetwork`. A *finding*
is evidence on one node: a state, if it is *sure*, or else a likelihood vector. A case *shows* the
nodes that have a sure finding. A *belief* is a posterior marginal, P(node | the case's findings).

engine.py        the contract between the learner and its cases
local.py         the built-in engine: what cases show is counted, and the rest is eliminated
cluster.py       one such engine for each partition of a Dask DataFrame
queries.py       an engine that asks a user's own inference class
answers.py       beliefs, completions and leave-one-out, for users and diagnostics
leave_one_out.py each node's belief without its own finding
template.py      the model as the learner sees it, and what the options' names stand for
elimination/     bucket elimination

The engine for sequences shares semirings.py (sum, max, sample), budget.py (chunks within the memory
limit), zeros.py (impossible cases), louis.py and gram.py (the missing information), and placeholders.py.
"""
