"""How certain a respondent takes the speaker to be, by clause and predicate."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from epistemic_modality.analysis.stats.correlation import ceiling, correlation, in_common
from epistemic_modality.analysis.stats.effect_sizes import Estimate, has_enough_clusters
from epistemic_modality.analysis.stats.means import expected_ratings
from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.schema.projection import VERBS
from epistemic_modality.core.statistics.intervals import by_people
from epistemic_modality.core.statistics.jackknife import Totals, condition_means

KNOW, THINK = VERBS.index("know"), VERBS.index("think")


@dataclass(frozen=True)
class Certainty:
    totals: Totals
    """Its units are the clauses, and its conditions the predicates."""

    @classmethod
    def of(cls, answers: pd.DataFrame) -> "Certainty":
        """From a result split, or from people's ratings."""
        rows = answers.assign(unit=answers["content"], condition=answers["verb"], value=expected_ratings(answers))
        if not by_people(answers):
            # Each item counts once, so that unread samples don't weight the clauses differently for two predicates.
            rows = rows.groupby(["unit", "condition"], as_index=False)["value"].mean()
        return cls(Totals.of(rows, sorted(answers["content"].unique()), VERBS))

    def on_items_of(self, other: "Certainty") -> "Certainty":
        return Certainty(self.totals.like(other.totals))

    def know_and_think(self) -> "Certainty":
        """Only those two predicates, and only the clauses that were rated with both."""
        in_both = self.totals.answered[:, KNOW] & self.totals.answered[:, THINK]
        if not in_both.any():
            raise NotEstimable("No clause has a rating with both know and think.")
        return Certainty(self.totals.where(np.outer(in_both, np.isin(range(len(VERBS)), (KNOW, THINK)))))

    def contrast(self) -> Estimate:
        def difference(sums: np.ndarray, counts: np.ndarray) -> float:
            means = condition_means(sums, counts)
            return means[KNOW] - means[THINK]

        return Estimate.of(self.know_and_think().totals, difference)

    def compared(self) -> dict[str, float]:
        """What `contrast` rests on."""
        totals = self.know_and_think().totals
        means = condition_means(totals.sums.sum(0), totals.counts.sum(0))
        return {"clauses": totals.answered.any(axis=1).sum(), "know": means[KNOW], "think": means[THINK]}

    def means(self) -> pd.DataFrame:
        table = pd.DataFrame({"verb": VERBS, "clauses": self.totals.answered.sum(axis=0)})
        table = table.join(self.totals.mean_ratings())
        too_few = [not has_enough_clusters(self.totals.where(own)) for own in np.eye(len(VERBS), dtype=bool)]
        table.loc[too_few, ["rating_low", "rating_high"]] = np.nan
        return table[table["clauses"] > 0]

    def agreement(self, people: "Certainty") -> pd.DataFrame:
        """The correlation of the predicates' means with people's means on the same items."""
        own, theirs = in_common(self.totals, people.totals)
        own, theirs = _by_predicate(_without_clause_effects(own)), _by_predicate(theirs)
        table = correlation(own, theirs)
        if not has_enough_clusters(own):
            table[["pearson_low", "pearson_high"]] = np.nan
        table.insert(0, "predicates", own.answered.sum())
        return table

    def among_themselves(self) -> dict[str, float]:
        totals = _by_predicate(self.totals)
        return {"predicates": totals.answered.sum(), "ceiling": ceiling(totals)}


def _without_clause_effects(totals: Totals) -> Totals:
    """Where the predicates were rated on different clauses, those would pass for differences between the predicates."""
    clauses, verbs = totals.answered.nonzero()
    design = np.column_stack([np.eye(len(totals.units))[clauses], np.eye(len(totals.conditions))[verbs]])
    effects = np.linalg.lstsq(design, totals.means[totals.answered])[0][: len(totals.units)]
    return replace(totals, sums=totals.sums - totals.counts * effects[:, None])


def _by_predicate(totals: Totals) -> Totals:
    """With the predicates as the units, each summed over its clauses."""
    sums, counts = (cells.sum(axis=1)[:, :, None] for cells in (totals.sums, totals.counts))
    return Totals(totals.conditions, pd.Index(["all clauses"]), sums, counts)
