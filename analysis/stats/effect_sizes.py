"""The size of an effect, and whether a respondent's is the one that people show."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from epistemic_modality.core.statistics.intervals import MIN_CLUSTERS
from epistemic_modality.core.statistics.jackknife import Statistic, Totals
from epistemic_modality.core.statistics.relevance import NEGLIGIBLE

GAP = (-100, 100)
"""The range of a difference between two means, in points."""
MUCH_SMALLER = 0.5
"""A share of the least that people's effect may be."""


@dataclass(frozen=True)
class Estimate:
    """In points of 100, with a 95% interval. What the answers don't support is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def of(cls, totals: Totals, statistic: Statistic, bounds: tuple[float, float] = GAP) -> "Estimate":
        return cls._supported(totals, totals.estimate("size", statistic, bounds))

    @classmethod
    def of_mean(cls, totals: Totals) -> "Estimate":
        """The mean rating of their one condition."""
        return cls._supported(totals, totals.mean_ratings())

    @classmethod
    def _supported(cls, totals: Totals, table: pd.DataFrame) -> "Estimate":
        found = cls(*table.iloc[0].round(9))
        return found if has_enough_clusters(totals) else cls(found.value)

    @property
    def is_positive(self) -> bool:
        return self.low > 0 and self.value > NEGLIGIBLE

    def __neg__(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low)

    def __str__(self) -> str:
        interval = "" if np.isnan(self.low) else f" [{self.low:z.1f}, {self.high:z.1f}]"
        return f"{self.value:z.1f}{interval}".replace("-", "−")

    def cells(self, column: str) -> dict[str, float]:
        return {column: self.value, f"{column}_low": self.low, f"{column}_high": self.high}


def has_enough_clusters(totals: Totals, units: int = MIN_CLUSTERS) -> bool:
    """A few units can agree by chance, which would give an interval of no width. A model is one participant."""
    participants = totals.counts.any(axis=(1, 2)).sum()
    return totals.answered.any(axis=1).sum() >= units and not 1 < participants < MIN_CLUSTERS


class Verdict(Enum):
    SHOWN = "shown"
    OPPOSITE = "opposite"
    ABSENT = "absent or much smaller"
    CANNOT_TELL = "can't tell"
    NOT_RUN = "not run"


def verdict_on(own: Estimate, people: Estimate) -> Verdict:
    """Both are on the same items, and people's is expected to be positive.

    An interval that holds 0 does not show that the effect is absent. Only one that ends well below people's does.
    """
    if not people.is_positive:
        return Verdict.CANNOT_TELL
    if (-own).is_positive:
        return Verdict.OPPOSITE
    if own.high < MUCH_SMALLER * people.low:
        return Verdict.ABSENT
    return Verdict.SHOWN if own.is_positive else Verdict.CANNOT_TELL
