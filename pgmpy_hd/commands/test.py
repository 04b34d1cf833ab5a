"""``pgmpy-hd test``: Netica's "test with cases", on the network as it is or across folds."""

from argparse import Namespace
from collections.abc import Hashable, Sequence

from pgmpy_hd.commands import DONE, NOT_CONVERGED
from pgmpy_hd.commands.arguments import learning_options_in
from pgmpy_hd.commands.fitting import (
    estimator_for,
    give_experience,
    joined_cases,
    new_digests,
    starting_model,
)
from pgmpy_hd.commands.inputs import inference_options, named_nodes
from pgmpy_hd.commands.sequences import refuse_dynamic
from pgmpy_hd.diagnostics.folds import fold_weights
from pgmpy_hd.diagnostics.predictions import Predictions, check_testable, predict_nodes
from pgmpy_hd.errors import InputError
from pgmpy_hd.models import Network


def run(arguments: Namespace) -> int:
    if arguments.folds is None and (idle := learning_options_in(arguments)):
        raise InputError(f"Without --folds nothing is learned, so leave out {', '.join(idle)}.")
    model = starting_model(arguments)
    refuse_dynamic(model, arguments, "To judge it, forecast new sequences: score --given before.")
    nodes = named_nodes(model, arguments.nodes, "--nodes")
    cases, weights, _ = joined = joined_cases(model, arguments)
    if (weights < 0).any():
        raise InputError("A test takes no negative weights.")
    by_fold, converged = [], True
    n_folds = arguments.folds
    folds = (
        [weights] if n_folds is None else fold_weights(weights, n_folds, arguments.seed, "--folds")
    )
    for fold, held_out in enumerate(folds):
        tested = model
        if arguments.folds is not None:
            tested, training = Network.from_model(model), weights - held_out
            estimator = estimator_for(tested, arguments, arguments.learn_nodes, "--learn-nodes")
            give_experience(tested, arguments, cases, estimator)
            tested.fit(cases[training > 0], estimator, sample_weight=training[training > 0])
            converged &= estimator.converged_
            if not fold:  # a network that has seen the cases would pass every fold
                new_digests(estimator, joined, arguments)
        rows, options = held_out > 0, inference_options(arguments)
        by_fold.append(list(predict_nodes(tested, cases[rows], nodes, held_out[rows], options)))
    blocks = list(map(_described, nodes, zip(*by_fold, strict=True)))
    how = f"Cross-validated in {arguments.folds} folds (seed {arguments.seed})"
    print(how if arguments.folds else "Tested with the network as it is", *blocks, sep="\n\n")
    return DONE if converged else NOT_CONVERGED


def _described(node: Hashable, folds: Sequence[Predictions]) -> str:
    pooled = Predictions.pooled(folds)
    check_testable(node, len(pooled.actual))
    scores = pooled.scores()
    lines = [
        f"{node}: {scores['cases']:,.10g} cases",
        pooled.confusion().to_string(float_format="{:.10g}".format),
        f"Error rate: {scores['error_rate']:.2%}",
        f"Logarithmic loss: {scores['log_loss']:.4f} (0 is best)",
        f"Quadratic loss: {scores['brier']:.4f} (0 is best, 2 worst)",
        f"Spherical payoff: {scores['spherical']:.4f} (1 is best)",
    ]
    return "\n".join(lines)
