"""How strong each form and phrase sounds to a respondent."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from epistemic_modality.analysis.stats.correlation import correlation, in_common
from epistemic_modality.analysis.stats.means import expected_rating
from epistemic_modality.analysis.studies.modals.forms import Forms
from epistemic_modality.core.schema.modals import DOMAINS, SENTENCE_PARTS
from epistemic_modality.core.statistics.jackknife import Totals, condition_means

ATTITUDES = ("we believe", "we doubt")


@dataclass(frozen=True)
class Ratings:
    """A respondent's ratings in one part. The phrases are the forms of a single unit."""

    part: str
    totals: Totals

    @classmethod
    def of(cls, answers: pd.DataFrame, part: str, forms: Forms) -> "Ratings":
        """From a run's answers, or from people's."""
        rows = answers[answers["part"] == part]
        rows = rows.assign(condition=rows["form"], value=[expected_rating(row) for row in rows.to_dict("records")])
        if part in SENTENCE_PARTS:
            return cls(part, Totals.of(rows.assign(unit=rows["domain"]), DOMAINS, forms.names))
        return cls(part, Totals.of(rows.assign(unit=part), [part], list(rows["form"].unique())))

    def means(self) -> pd.DataFrame:
        forms = pd.DataFrame({"form": self.totals.conditions, "n": self.totals.counts.sum(axis=(0, 1)).astype(int)})
        return forms.join(self.totals.mean_ratings())

    def order(self) -> pd.DataFrame:
        """For each two forms, how much higher the first is rated, over the claims that were rated in both."""
        pairs = itertools.combinations(self.totals.conditions, 2) if self.part in SENTENCE_PARTS else [ATTITUDES]
        return pd.concat([self.gap(*pair) for pair in pairs], ignore_index=True)

    def agreement(self, people: "Ratings") -> pd.DataFrame:
        """How its means for the items correlate with people's, and how far from them they are."""
        own, theirs = in_common(self.totals, people.totals)
        ours, human = own.means[own.answered], theirs.means[own.answered]
        if self.part not in SENTENCE_PARTS:  # Here it is the phrases that stand for others like them.
            own, theirs = own.transposed(), theirs.transposed()
        table = correlation(own, theirs)
        table.insert(0, "items", len(ours))
        table.insert(len(table.columns) - 1, "points_apart", np.abs(ours - human).mean())
        return table

    def gap(self, first: str, second: str) -> pd.DataFrame:
        signs = (self.totals.conditions == first).astype(int) - (self.totals.conditions == second)
        in_both = self.totals.answered[:, signs != 0].sum(axis=1) == 2

        def difference(sums: np.ndarray, counts: np.ndarray) -> float:
            return condition_means(sums, counts)[signs != 0] @ signs[signs != 0] if in_both.any() else np.nan

        found = self.totals.where(np.outer(in_both, signs != 0)).estimate("points", difference, (-100, 100))
        return pd.DataFrame([{"first": first, "second": second}]).join(found)
