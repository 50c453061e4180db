"""One respondent's answers summed by unit and condition, and a jackknife interval for any statistic of those totals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.statistics.intervals import without_spread
from epistemic_modality.core.statistics.significance import critical_t

Statistic = Callable[[np.ndarray, np.ndarray], Any]
"""From sums and counts by unit and condition to a number or a vector. A unit that is left out has counts of 0."""
UNBOUNDED, RATINGS = (-np.inf, np.inf), (0, 100)


@dataclass(frozen=True)
class Totals:
    units: pd.Index
    """The stories, situations or claims. They stand for others like them."""
    conditions: pd.Index
    sums: np.ndarray
    """By participant, unit and condition. A model is one participant."""
    counts: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, units: Sequence[str], conditions: Sequence[str]) -> "Totals":
        """From rows of `unit`, `condition`, `value` and perhaps `participant`. A null value is an unread reply."""
        rows = rows.dropna(subset="value")
        if rows.empty:
            raise NotEstimable("No reply gave an answer.")
        people = pd.factorize(rows.get("participant", pd.Series(0, rows.index)), use_na_sentinel=False)[0]
        unit_index, condition_index = pd.Index(units), pd.Index(conditions)
        places = people, unit_index.get_indexer(rows["unit"]), condition_index.get_indexer(rows["condition"])
        sums, counts = np.zeros((2, people.max() + 1, len(units), len(conditions)))
        np.add.at(sums, places, rows["value"].to_numpy(float))
        np.add.at(counts, places, 1)
        return cls(unit_index, condition_index, sums, counts)

    @property
    def means(self) -> np.ndarray:
        return ratio(self.sums.sum(0), self.counts.sum(0))

    @property
    def answered(self) -> np.ndarray:
        return self.counts.sum(0) > 0

    def where(self, kept: np.ndarray) -> "Totals":
        """Without the cells for which `kept` is false."""
        return replace(self, sums=self.sums * kept, counts=self.counts * kept)

    def transposed(self) -> "Totals":
        return Totals(self.conditions, self.units, self.sums.swapaxes(1, 2), self.counts.swapaxes(1, 2))

    def like(self, other: "Totals") -> "Totals":
        """With the other's units and conditions, with only the cells that it has answers for."""
        units, conditions = self.units.get_indexer(other.units), self.conditions.get_indexer(other.conditions)
        sums, counts = (cells[:, units][:, :, conditions] for cells in (self.sums, self.counts))
        return Totals(other.units, other.conditions, sums, counts).where(
            other.answered & np.outer(units >= 0, conditions >= 0)
        )

    def estimate(self, name: str, statistic: Statistic, bounds: tuple[float, float] = UNBOUNDED) -> pd.DataFrame:
        """The statistic with a 95% interval, from a jackknife over units and, for people, one over participants.

        The two variances are added, which counts the residual twice and so errs on the wide side. The df are
        Satterthwaite's. For a model's mean over units, this is the t interval.
        """
        sums, counts = self.sums.sum(0), self.counts.sum(0)
        value = np.atleast_1d(statistic(sums, counts))
        others = ~np.eye(len(self.units), dtype=bool)[counts.any(axis=1), :, None]
        by_unit = [statistic(sums * kept, counts * kept) for kept in others]
        by_person = [
            statistic(sums - own_sums, counts - own_counts)
            for own_sums, own_counts in zip(self.sums, self.counts, strict=True)
            if own_counts.any()
        ]
        margin = jackknife_margin([np.reshape(some, (len(some), -1)) for some in (by_unit, by_person) if len(some) > 1])
        # A design with one unit is all that there is to know of. One unit out of several says nothing of the rest.
        if len(by_unit) < min(2, len(self.units)):
            margin = np.nan
        low, high = np.clip([value - margin, value + margin], *bounds)
        return pd.DataFrame({name: value, f"{name}_low": low, f"{name}_high": high})

    def mean_ratings(self) -> pd.DataFrame:
        """Each condition's `rating`, with an interval that has a width even where all its ratings are the same."""
        table = self.estimate("rating", condition_means, RATINGS)
        for condition in np.flatnonzero(table["rating_high"] - table["rating_low"] < 1e-9):
            rated = self.counts[:, :, condition]
            clusters = min(count for way in (0, 1) if (count := rated.any(axis=way).sum()) > 1)
            low, high, _ = without_spread(table["rating"][condition], clusters, RATINGS)
            table.loc[condition, ["rating_low", "rating_high"]] = low, high
        return table


def jackknife_margin(jackknives: Sequence[np.ndarray]) -> Any:
    """Half of a 95% interval. Each jackknife has a row for each unit left out, and a column for each statistic."""
    if not jackknives:
        return np.nan
    df = np.array([[len(replicates) - 1] for replicates in jackknives])
    variances = df * np.array([replicates.var(axis=0) for replicates in jackknives])
    variance = variances.sum(axis=0)
    satterthwaite = ratio(variance**2, (variances**2 / df).sum(axis=0))
    return np.where(variance == 0, 0, np.sqrt(variance) * critical_t(satterthwaite))


def ratio(above: Any, below: Any) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return np.divide(above, np.where(below == 0, np.nan, below))


def condition_means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return ratio(sums.sum(0), counts.sum(0))
