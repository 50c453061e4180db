"""The section “Run against run”, to which a study adds a table of paired differences."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from epistemic_modality.analysis.render.blocks import Section
from epistemic_modality.analysis.render.citations import cite
from epistemic_modality.analysis.render.glossary import SHARED, Glossary
from epistemic_modality.analysis.render.labels import Label
from epistemic_modality.analysis.report.pairing import ALL_PAIRS, Side, pairs_of
from epistemic_modality.analysis.results import Config, Split
from epistemic_modality.analysis.stats.matching import Match
from epistemic_modality.analysis.study import Analysis
from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.statistics.significance import holm

FOLDED_FROM = 10
MAX_SETTING_LENGTH = 24
METHOD = (
    "Runs were compared by paired t tests over stories or scenarios, on the items that both answered, with the "
    f"correction of {cite('holm1979simple')} over all pairs of runs for each measure and configuration."
)
Sides = Mapping[Label, Sequence[Side]]
"""By config."""


@dataclass(frozen=True)
class Comparison:
    name: str
    title: str
    caption: str
    measure: str
    """The column by whose mean the runs are ranked, where they are too many to compare every two."""
    difference: Callable[[Side, Side], pd.DataFrame]
    family: Sequence[str] = ()
    """The columns of a difference that tell its measures apart. Each measure is a family of tests."""
    glossary: Glossary = SHARED

    def analysis(self, sides: Sides) -> Analysis:
        section = Section("comparisons", "Run against run", glossary=self.glossary)
        table = self.tabulate(section, sides)
        return Analysis([section], statistics=[METHOD] if "p" in table and table["p"].notna().any() else [])

    def tabulate(self, section: Section, sides: Sides) -> pd.DataFrame:
        subjects, untested = [], {}
        for config, own in sides.items():
            pairs = pairs_of(own, self.measure)
            subjects += [({"first": a.respondent, "second": b.respondent, "config": config}, (a, b)) for a, b in pairs]
            untested[config] = math.comb(len(own), 2) - len(pairs)
        caption = (
            f"{self.caption} Holm's correction makes p (Holm) hold over all pairs of runs on one experiment, for each "
            "score or relation. The intervals and the plain p are not corrected."
        )
        if any(untested.values()):
            caption += (
                f" Of more than {ALL_PAIRS} runs, each is set against the highest-scoring one, the next in rank, and "
                f"runs of its own model. That leaves out {sum(untested.values()):,} pairs, which count in the "
                "correction all the same. To see one of them, analyse those two runs alone."
            )
        return section.tabulate(
            self.name,
            self.title,
            caption,
            subjects,
            lambda pair: _with_note(self.difference(*pair)).assign(differs_in=_differs_in(*pair)),
            finish=lambda table: with_holm(table, self.family, untested),
            folded=len(subjects) >= FOLDED_FROM,
        )


def sides_of(configs: Sequence[Config]) -> Sides:
    """Each split as a whole."""
    return {config.label: [Side(one.respondent, one, one.answers) for one in config.splits] for config in configs}


def match(first: Split, second: Split) -> Match:
    if first.run.experiment.scale != second.run.experiment.scale:
        raise NotEstimable("The two were rated on different scales.")
    if first.item_digest == second.item_digest:
        return Match.by_id(first.answers, second.answers)
    return Match.by_content(first.answers, second.answers, first.run.experiment)


def with_holm(table: pd.DataFrame, family: Sequence[str], untested: Mapping[Label, int]) -> pd.DataFrame:
    """A family of tests is one measure on one config."""
    if "p" not in table:
        return table
    adjusted = pd.Series(float("nan"), table.index)
    for (config, *_), rows in table.groupby(["config", *family], sort=False):
        adjusted[rows.index] = holm(rows["p"], untested.get(config, 0))
    return table.assign(p_holm=adjusted)


def _with_note(differences: pd.DataFrame) -> pd.DataFrame:
    no_interval = differences.filter(regex="_low$").iloc[:, 0].isna()
    return differences.assign(note=no_interval.map({True: "Too few to compare.", False: ""}))


def _differs_in(first: Side, second: Side) -> str:
    """What sets two runs of one model apart, as in `thinking on against off`."""
    ours, theirs = first.conditions, second.conditions
    if ours["model"] != theirs["model"]:
        return ""
    apart = [name for name in ours if ours[name] != theirs[name]]
    return "; ".join(f"{name} {_shown(ours[name])} against {_shown(theirs[name])}" for name in apart)


def _shown(value: object) -> str:
    text = "none" if value is None else str(value)
    return text if len(text) <= MAX_SETTING_LENGTH else text[:MAX_SETTING_LENGTH] + "…"
