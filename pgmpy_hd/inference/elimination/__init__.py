"""Bucket elimination (Dechter 1999) for many cases at once: planned once, replayed for new tables.

batch.py          `Elimination`, the way in: merges equal cases, cuts chunks, runs their plans
observed.py       what the findings settle before anything is eliminated
factors.py        the network as factors; gates.py makes those of a wide gate
windows.py        the few rows that a chunk reads of a table under real-valued covariates
order.py          the order of elimination, and the tree of buckets
planner.py        prices a chunk of cases, and builds its plan
plan.py           a plan, and the sum-product pass over its steps. Read this first.
sliced.py         steps in which each case has a shape of its own: sparse matrices
dense.py          steps in which all cases have one shape: dense arrays. They serve two ends:
banks.py          item banks, which the planner takes where they are cheaper, and
junction_tree.py  cases whose findings are all likelihoods
circuit.py        that tree compiled for one case at a time
ancestral.py      one query, on the ancestors of its nodes alone
missing.py        the missing information of a plan; covariance.py has that of a dense tree,
                  from the parts of table_scores.py and the labelled arrays of tensors.py
"""
