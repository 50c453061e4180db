"""The relevance effect: how much higher “if A, then B” is rated where A supports B than where A is irrelevant.

B is also likelier given an A that supports it. So the two are compared at the same rating of P(B|A).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.schema.conditionals import JUDGMENT_TASKS
from epistemic_modality.core.statistics.intervals import MIN_CLUSTERS, PARTICIPANT, by_people
from epistemic_modality.core.statistics.jackknife import jackknife_margin
from epistemic_modality.core.statistics.standing import TOO_FEW, Standing

PROBABILITY = "conditional_probability"
KNOTS = np.linspace(0, 100, 6)
"""A rating may follow P(B|A) along any line that bends at these."""
MIN_OVERLAP = 0.02
"""The share of the relation's variance that P(B|A) must leave unexplained."""
NEGLIGIBLE = 1.0
"""In points. Rounded ratings, and a curve that is only close to the line, give effects below this."""


@dataclass(frozen=True)
class RelevanceEffect:
    points: float
    low: float
    high: float

    @property
    def standing(self) -> Standing:
        if np.isnan(self.low):
            return TOO_FEW
        if self.low > 0 and self.points > NEGLIGIBLE:
            return Standing("relevance raises the rating", "good")
        if self.high < 0 and self.points < -NEGLIGIBLE:
            return Standing("relevance lowers the rating", "poor")
        return Standing("no clear effect of relevance", "poor")

    @property
    def sentence(self) -> str:
        """To follow the name of a run."""
        interval = "" if np.isnan(self.low) else f" [{self.low:z.1f}, {self.high:z.1f}]"
        points = f"{self.points:z.1f}{interval}".replace("-", "−")
        return f"shows a relevance effect of {points} points at the same P(B|A): {self.standing.text}."


def with_own_probability(answers: pd.DataFrame, further: Sequence[str] = ()) -> pd.DataFrame:
    """From one style of a result split: sample i of each judgment, with sample i of its P(B|A), or a person's own."""
    keys = ["item_id", "scenario", "relation", "prior", "sample"]
    if by_people(answers):
        keys.append(PARTICIPANT)
    probabilities = answers.loc[answers["task"] == PROBABILITY, [*keys, "rating"]]
    judgments = answers.loc[answers["task"].isin(JUDGMENT_TASKS), [*keys, "task", "rating", *further]]
    paired = judgments.merge(probabilities.rename(columns={"rating": PROBABILITY}), "left", keys)
    return paired.drop(columns="sample") if by_people(answers) else paired


@dataclass(frozen=True)
class RelevanceFit:
    points: float
    values: NDArray
    """A row for each judgment, as `_effect` takes them."""
    clusters: pd.DataFrame
    """The scenario of each, and any participant."""

    @classmethod
    def of(cls, ratings: pd.DataFrame) -> "RelevanceFit":
        """From judgments with their P(B|A)."""
        rows = ratings[ratings["relation"].isin(["POS", "IRR"])].dropna(subset=["rating", PROBABILITY])
        if rows["relation"].nunique() < 2:
            raise NotEstimable(
                "It needs judgments, each with its P(B|A), where A supports B and where A is irrelevant."
            )
        ways = ["scenario", PARTICIPANT] if by_people(rows) else ["scenario"]
        values = np.column_stack(
            [
                *(np.interp(rows[PROBABILITY].astype(float), KNOTS, corner) for corner in np.eye(len(KNOTS))),
                rows["task"] == JUDGMENT_TASKS[0],
                rows["relation"] == "POS",
                rows["rating"].astype(float),
            ]
        )
        if not by_people(rows) and "item_id" in rows:
            # One sample of P(B|A) is noisy, and what the noise hides of it would pass for relevance.
            items = rows.groupby(["scenario", "relation", "item_id", "task"]).ngroup().to_numpy()
            values = pd.DataFrame(values).groupby(items).transform("mean").to_numpy()
        # Where no two items have a like P(B|A), a step in the rating between them would pass for relevance.
        probability, is_relevant = values[:, : len(KNOTS)] @ KNOTS, values[:, -2] == 1
        relevant, irrelevant = probability[is_relevant], probability[~is_relevant]
        is_apart = relevant.min() > irrelevant.max() + NEGLIGIBLE or irrelevant.min() > relevant.max() + NEGLIGIBLE
        if np.isnan(points := _effect(values)) or (is_apart and abs(points) > NEGLIGIBLE):
            raise NotEstimable("Its P(B|A) gives the relation away, so the two can't be told apart.")
        return cls(points, values, rows[ways])

    @property
    def fewest_clusters(self) -> int:
        return int(self.clusters.nunique().min())

    def replicates(self) -> list[pd.Series]:
        """The effect without each scenario, and then without each of any participants."""
        ways = [pd.factorize(column) for _, column in self.clusters.items()]
        return [
            pd.Series([_effect(self.values[own != out]) for out in range(len(names))], names) for own, names in ways
        ]


def relevance_effect(ratings: pd.DataFrame) -> RelevanceEffect:
    """From judgments with their P(B|A). The interval is a jackknife over scenarios, and over any participants."""
    fit = RelevanceFit.of(ratings)
    if fit.fewest_clusters < MIN_CLUSTERS:
        return RelevanceEffect(fit.points, np.nan, np.nan)
    margin = jackknife_margin([effects.to_numpy()[:, None] for effects in fit.replicates()]).item()
    return RelevanceEffect(fit.points, *np.clip([fit.points - margin, fit.points + margin], -100, 100).round(9))


def _effect(values: NDArray) -> float:
    """The coefficient of the last column but one, in the least-squares fit of the last on all others."""
    held, compared = values[:, :-2], values[:, -2:]
    relation, rating = (compared - held @ np.linalg.lstsq(held, compared)[0]).T
    if relation.var() <= MIN_OVERLAP * compared[:, 0].var() or not compared[:, 0].var():
        return np.nan
    return float(np.clip(relation @ rating / (relation @ relation), -100, 100).round(9))
