"""One respondent's ratings of the same conditionals with "if" and with "even if", and how the two differ."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from epistemic_modality.analysis.stats.effect_sizes import Estimate
from epistemic_modality.analysis.stats.means import expected_ratings
from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.statistics.intervals import MIN_CLUSTERS, by_people
from epistemic_modality.core.statistics.jackknife import Totals, condition_means, jackknife_margin
from epistemic_modality.core.statistics.relevance import PROBABILITY, RelevanceFit, with_own_probability

IF, EVEN_IF = "if", "even_if"
ITEM = ["item_id", "scenario", "relation"]
RELEVANCE = {"POS": 1, "IRR": -1}
WEIGHTS = {
    f"{connective} {relation}": sign * weight
    for connective, sign in ((IF, 1), (EVEN_IF, -1))
    for relation, weight in RELEVANCE.items()
}
"""The sign of each cell's mean in the interaction."""
WIDEST = (-200, 200)
"""The range of a difference between two gaps."""


@dataclass(frozen=True)
class Halves:
    rows: pd.DataFrame
    """A judgment a row, with its `connective`, its `task` and its P(B|A). A model's are means over its samples."""

    @classmethod
    def of_people(cls, halves: dict[str, pd.DataFrame]) -> "Halves":
        """From rows that have each person's own P(B|A), by connective."""
        rows = pd.concat([own.assign(connective=connective) for connective, own in halves.items()], ignore_index=True)
        return cls(rows.dropna(subset="rating"))

    @classmethod
    def of_run(cls, halves: dict[str, pd.DataFrame]) -> "Halves":
        """From one style of a result split for each connective. An item counts only if every half has it."""
        if any(map(by_people, halves.values())):
            rows = cls.of_people({name: with_own_probability(own) for name, own in halves.items()}).rows
        else:
            rated = pd.concat(own.assign(connective=name, rating=expected_ratings(own)) for name, own in halves.items())
            is_probability = rated["task"] == PROBABILITY
            # Both halves ask P(B|A) in the same words. With one value for both, its noise can't set them apart.
            probabilities = rated[is_probability].groupby("item_id")["rating"].mean()
            rows = rated[~is_probability].groupby([*ITEM, "task", "connective"], as_index=False)["rating"].mean()
            rows = rows.assign(**{PROBABILITY: rows["item_id"].map(probabilities)}).dropna(subset="rating")
        return cls(rows[rows.groupby(["item_id", "task"])["connective"].transform("nunique") == len(halves)])

    @property
    def items(self) -> frozenset[str]:
        return frozenset(self.rows["item_id"])

    def on(self, items: frozenset[str]) -> "Halves":
        return Halves(self.rows[self.rows["item_id"].isin(items)])

    def in_task(self, task: str) -> "Halves":
        return Halves(self.rows[self.rows["task"] == task])

    def compared(self, adjusted: bool) -> "Halves":
        """The judgments that an interaction rests on."""
        rows = self.rows[self.rows["relation"].isin(RELEVANCE)]
        return Halves(rows.dropna(subset=PROBABILITY) if adjusted else rows)

    def means(self) -> pd.DataFrame:
        if self.rows.empty:
            raise NotEstimable("No conditional has a rating that can be used.")
        return pd.DataFrame(
            {"task": task, "relation": relation, "connective": connective, "items": rows["item_id"].nunique()}
            | Estimate.of_mean(_totals(rows, [f"{connective} {relation}"])).cells("rating")
            for (task, relation, connective), rows in self.rows.groupby(["task", "relation", "connective"])
        )

    def interaction(self, adjusted: bool) -> Estimate:
        """In one task: the relevance effect with "if", minus that with "even if"."""
        if self.compared(adjusted=False).rows.groupby(["connective", "relation"]).ngroups < len(WEIGHTS):
            raise NotEstimable("It needs ratings with both connectives, where A supports B and where A is irrelevant.")
        rows = self.compared(adjusted).rows
        if adjusted:
            return _difference(*(RelevanceFit.of(rows[rows["connective"] == name]) for name in (IF, EVEN_IF)))
        weights = list(WEIGHTS.values())
        return Estimate.of(_totals(rows, list(WEIGHTS)), lambda *cells: condition_means(*cells) @ weights, WIDEST)


def _totals(rows: pd.DataFrame, cells: list[str]) -> Totals:
    named = rows.assign(unit=rows["scenario"], condition=rows["connective"] + " " + rows["relation"])
    return Totals.of(named.assign(value=rows["rating"]), list(rows["scenario"].unique()), cells)


def _difference(first: RelevanceFit, second: RelevanceFit) -> Estimate:
    """Each scenario, and then each person, is left out of both halves at once."""
    points = round(first.points - second.points, 9)
    if min(first.fewest_clusters, second.fewest_clusters) < MIN_CLUSTERS:
        return Estimate(points)
    jackknives = []
    for one, other in zip(first.replicates(), second.replicates(), strict=True):
        # A half is unchanged by leaving out someone who is only in the other.
        left_out = one.index.union(other.index)
        differences = one.reindex(left_out, fill_value=first.points) - other.reindex(left_out, fill_value=second.points)
        jackknives.append(differences.to_numpy()[:, None])
    margin = jackknife_margin(jackknives).item()
    return Estimate(points, *np.clip([points - margin, points + margin], *WIDEST).round(9))
