"""95% intervals that treat stories, not items, as independent. A series' first index level is its story.

Where people answered, it has a level `participant` too, and they are independent as well. The variance is then
clustered both ways (Cameron, Gelbach and Miller, 2011).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from epistemic_modality.core.schema.scale import DEFAULT_SCALE, Scale
from epistemic_modality.core.statistics.shares import share_interval
from epistemic_modality.core.statistics.significance import critical_t, p_of_t

PARTICIPANT = "participant"
MIN_CLUSTERS = 5
"""Fewer stories or participants give no interval and no test."""
Bounds = tuple[float, float]
"""The ends of an estimate's scale, at which its interval is cut."""
SHARE_DIFFERENCE = (-1, 1)


def by_people(answers: pd.DataFrame) -> bool:
    """The split of a model has the column too, with nothing in it."""
    return PARTICIPANT in answers and bool(answers[PARTICIPANT].notna().any())


def indexed(answers: pd.DataFrame, values: pd.Series, *keys: str) -> pd.Series:
    """Values of the answers as these functions take them. The keys name the story, and then the item."""
    people = [PARTICIPANT] if by_people(answers) else []
    index = pd.MultiIndex.from_arrays([answers[name] for name in (*keys, *people)], names=[None] * len(keys) + people)
    return pd.Series(values.to_numpy(float), index).dropna()


def per_item(values: pd.Series) -> pd.Series:
    """What `difference_interval` makes of either side first, for one that enters many differences."""
    return values if PARTICIPANT in values.index.names else _item_means(values)


def paired_interval(differences: pd.Series, bounds: Bounds = SHARE_DIFFERENCE) -> dict[str, float]:
    """A t interval on the cluster-robust standard error."""
    return _t_interval(len(differences), differences.mean(), _error_of_mean(differences), bounds)


def mean_interval(values: pd.Series, scale: Scale = DEFAULT_SCALE) -> dict[str, float]:
    found = paired_interval(values, (scale.low, scale.high))
    return {name.replace("difference", "mean"): value for name, value in found.items() if name != "p"}


def difference_interval(first: pd.Series, second: pd.Series, bounds: Bounds = SHARE_DIFFERENCE) -> dict[str, float]:
    """The difference of two means over the items that both have. A model's samples of an item count as one answer."""
    means = [_item_means(values) for values in (first, second)]
    shared = means[0].index if means[0].index.equals(means[1].index) else means[0].index.intersection(means[1].index)
    if PARTICIPANT not in (*first.index.names, *second.index.names):
        ours, theirs = (side.reindex(shared) for side in means)
        return _t_interval(len(shared), ours.mean() - theirs.mean(), _error_of_mean(ours - theirs), bounds)
    sides, people = [], []
    for values, own, other in zip((first, second), means, reversed(means), strict=True):
        if PARTICIPANT in values.index.names:
            sides.append(values := values[values.index.droplevel(PARTICIPANT).isin(shared)])
            people.append(_deviations(values - other[values.index.droplevel(PARTICIPANT)].to_numpy()))
        else:
            sides.append(own[shared])
    ours, theirs = (_deviations(side).groupby(level=0).sum() for side in sides)
    return _t_interval(len(shared), sides[0].mean() - sides[1].mean(), _Error.of(ours - theirs, people), bounds)


def proportion_interval(right: pd.Series) -> tuple[float, float, float]:
    """The share, with the interval of `share_interval` over stories.

    For people it also spans that over participants, and Wilson's on the variance that is clustered both ways.
    """
    if right.empty:
        return np.nan, np.nan, np.nan
    values, people = right.to_numpy(float), PARTICIPANT in right.index.names
    ways = [_clusters(right, level) for level in ((0, -1) if people else (0,))]
    if min(clusters.max() + 1 for clusters in ways) < MIN_CLUSTERS:
        return values.mean(), np.nan, np.nan
    intervals = [share_interval(np.bincount(clusters, values), np.bincount(clusters)) for clusters in ways]
    if people and 0 < values.mean() < 1:
        intervals.append(_wilson(values.mean(), _error_of_mean(right)))
    return values.mean(), float(np.min(intervals)), float(np.max(intervals))


def _wilson(share: float, error: "_Error") -> tuple[float, float]:
    """On the effective sample size, with t in place of z (after Korn and Graubard, 1998)."""
    variance = share * (1 - share)
    k = critical_t(error.df) ** 2 * error.variance / variance
    centre, margin = (share + k / 2) / (1 + k), np.sqrt(k * variance + k**2 / 4) / (1 + k)
    return centre - margin, centre + margin


@dataclass(frozen=True)
class _Error:
    variance: float
    df: float

    @classmethod
    def of(cls, deviations: pd.Series, people: Sequence[pd.Series] = ()) -> "_Error":
        """`deviations` add up to the estimate's error, and are clustered by story. `people` has those of each group.

        Participants add what their sums vary beyond single answers. Conditions that are balanced within people vary
        between single answers alone, so the difference can come out too small, and no one-way variance is undercut.
        """
        ways = [_clustered(deviations, 0), *(_clustered(answers, -1) for answers in people)]
        one_way, counts = np.array(ways).T
        clusters = int(counts.min())
        if clusters < MIN_CLUSTERS:
            return cls(np.nan, np.nan)
        shared = np.array([_clustered(answers, 0, -1)[0] for answers in people])
        variance = max(one_way[0] + np.maximum(one_way[1:] - shared, 0).sum(), *one_way)
        # Satterthwaite's degrees of freedom.
        spread = (one_way**2 / (counts - 1)).sum()
        return cls(variance, max(clusters - 1, variance**2 / spread if people and spread else 0))


def _error_of_mean(values: pd.Series) -> _Error:
    deviations = _deviations(values)
    return _Error.of(deviations, [deviations] if PARTICIPANT in values.index.names else [])


def _deviations(values: pd.Series) -> pd.Series:
    return (values - values.mean()) / len(values)


def _clusters(values: pd.Series, *levels: int) -> np.ndarray:
    """The number of each value's cluster by these levels of the index, from 0 and with no gaps."""
    index = values.index
    if not isinstance(index, pd.MultiIndex):
        index = pd.MultiIndex.from_arrays([index])
    # A `groupby` would take several times as long, and a report has a thousand intervals.
    codes, sizes = [index.codes[level] for level in levels], [len(index.levels[level]) + 1 for level in levels]
    # A missing label has the code −1, which wraps to a cluster of its own.
    return pd.factorize(np.ravel_multi_index(codes, sizes, mode="wrap"))[0]


def _clustered(deviations: pd.Series, *levels: int) -> tuple[float, int]:
    """The variance of their sum when clustered by these levels of the index, and the number of clusters."""
    sums = np.bincount(_clusters(deviations, *levels), deviations.to_numpy(float))
    count = len(sums)
    return float(sums @ sums) * count / (count - 1) if count > 1 else np.nan, count


def _item_means(values: pd.Series) -> pd.Series:
    levels = [level for level, name in enumerate(values.index.names) if name not in (PARTICIPANT, "sample")]
    others = [level for level in range(values.index.nlevels) if level not in levels]
    if (items := values.index.droplevel(others)).is_unique:
        return values.set_axis(items) if others else values
    return values.groupby(level=levels).mean()


def _t_interval(n: int, estimate: float, error: _Error, bounds: Bounds) -> dict[str, float]:
    se = np.sqrt(error.variance)
    # Below this, an error is only the rounding of differences that are all the same.
    if se < 1e-12:
        low, high, p = without_spread(estimate, error.df + 1, bounds)
    else:
        margin = se * critical_t(error.df)
        low, high, p = estimate - margin, estimate + margin, p_of_t(estimate / se, error.df)
    low, high = np.clip([low, high], *bounds).tolist()
    return {"n": n, "difference": estimate, "difference_low": low, "difference_high": high, "p": p}


def without_spread(value: float, clusters: float, bounds: Bounds) -> tuple[float, float, float]:
    """The interval and p where all clusters have one value, for which t would give an interval of no width.

    The sample may have missed a rare kind of cluster, which may lie at either end of the scale.
    """
    rare = 1 - 0.025 ** (1 / clusters)
    low, high = (value + rare * (end - value) for end in bounds)
    # The mean is 0 if only this share of the clusters has the value, and the others lie at the opposite end.
    opposite = max(-bounds[0] if value > 0 else bounds[1], 0)
    alike = opposite / (opposite + abs(value))
    return low, high, min(1, 2 * alike**clusters)
