"""Reading a survey's design from the columns of its cases."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_hd.arrays import Array, starts_of
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.errors import InputError, listed, located, shown
from pgmpy_hd.inference.cluster import is_dask
from pgmpy_hd.sequences.frames import slices_of
from pgmpy_hd.sequences.template import is_dynamic, template_of
from pgmpy_hd.uncertainty.sampling import Sample, Sampling, replicated, stratified

_MOST_APART = 3.0  # the totals of a replicate and of the full weights; with two clusters it is 2


def has_fractions(sample_weight: Any) -> bool:
    """What is no number is left for the reader of weights to refuse."""
    if hasattr(sample_weight, "npartitions"):
        return bool(
            sample_weight.map_partitions(lambda w: pd.Series(has_fractions(w))).any().compute()
        )
    numbers = pd.to_numeric(pd.Series(np.ravel(sample_weight)), errors="coerce").astype(float)
    return bool((abs(numbers - numbers.round()) > 1e-9 * abs(numbers)).any())


def surveyed(
    model: DAG, data: Any, sample_weight: Any, sampling: object
) -> tuple[Any, Any, Sample]:
    """Give the data, the weights to fit them with, and what is known of the sample."""
    if sampling is None:
        is_fractional = sample_weight is not None and has_fractions(sample_weight)
        return data, sample_weight, Sample(is_fractional=is_fractional)
    if not isinstance(sampling, Sampling):
        raise InputError(f'sampling must be such as Sampling("School"), not {shown(sampling)}.')
    if is_dask(data):
        raise InputError("Sampling needs the cases on this machine. Pass data.compute().")
    frame = as_frame(data)
    (rows, totals), (_, counts) = (_by_case(model, frame, w) for w in (sample_weight, None))
    if not (used := totals > 0).any():
        return frame, sample_weight, Sample(sampling)  # which the fit refuses
    factor = counts[used].sum() / totals.sum()
    if sampling.replicates:
        replicates = [_replicate(model, frame, name, totals) for name in sampling.replicates]
        sample = replicated(sampling, factor * np.array(replicates), factor * totals)
    else:
        rows, totals, counts = (part[counts > 0] for part in (rows, totals, counts))
        strata = _labels(model, frame, sampling.strata).iloc[rows]
        clusters = pd.factorize(_labels(model, frame, sampling.cluster))[0][rows]
        by_cluster = None if sampling.cluster is None else clusters
        sample = stratified(sampling, strata, by_cluster, factor * totals / counts, counts)
    if isinstance(sample_weight, pd.Series):
        return frame, sample_weight.astype(float) * factor, sample
    return frame, np.asarray(1 if sample_weight is None else sample_weight, float) * factor, sample


def _by_case(model: DAG, frame: pd.DataFrame, weights: Any) -> tuple[Array, Array]:
    """Give each case's row, or each sequence's first, and its weight times its NumCases."""
    if not is_dynamic(model):
        return np.arange(len(frame)), case_weights(model, frame, weights, signed=False)
    slices = slices_of(template_of(model).named, frame, weights, signed=False)
    is_long = len(slices.rows) == len(frame)
    rows = np.argsort(slices.rows)[starts_of(slices.lengths)] if is_long else np.arange(len(frame))
    return rows, slices.weights


def _column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if name in frame.index.names and name not in frame.columns:
        return pd.Series(frame.index.get_level_values(name), frame.index)
    if name not in frame.columns or frame[name].ndim > 1:
        raise InputError(
            f"Sampling needs one column {shown(name)}, but the data have [{listed(frame.columns)}]."
        )
    return frame[name]


def _labels(model: DAG, frame: pd.DataFrame, name: Hashable) -> pd.Series:
    labels = pd.Series(0, frame.index) if name is None else _column(frame, name)
    for row in frame.index[labels.isna() | (labels == "")][:1].tolist():
        raise InputError(
            f"Sampling needs every case's {shown(name)}, but row {shown(row)} has none."
        )
    if is_dynamic(model) and frame.index.nlevels > 1:
        kinds = labels.groupby(level=0).nunique()
        for sequence in kinds.index[kinds > 1][:1].tolist():
            raise InputError(f"The rows of the sequence {shown(sequence)} differ in {shown(name)}.")
    return labels


def _replicate(model: DAG, frame: pd.DataFrame, name: Hashable, totals: Array) -> Array:
    column = _column(frame, name)
    with located(f"The replicate {shown(name)}: "):
        own = _by_case(model, frame, column)[1]
        if own[totals == 0].any() or not 1 / _MOST_APART < own.sum() / totals.sum() < _MOST_APART:
            raise InputError(
                f"its weights sum to {own.sum():.4g} and the fit's to {totals.sum():.4g}, over "
                "other cases or in another unit. Pass the survey's full weight as sample_weight"
            )
    return own
