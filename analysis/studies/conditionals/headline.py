"""Each respondent's relevance effect, beside that of people on the same conditionals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from epistemic_modality.analysis.render.blocks import Row, Section, rows_of, stack
from epistemic_modality.analysis.render.charts.shapes import Axis
from epistemic_modality.analysis.render.headlines import Baseline, Headline, Score
from epistemic_modality.analysis.render.labels import PEOPLE, Label
from epistemic_modality.analysis.studies.conditionals.raters import (
    GLOSSARY,
    PLAIN_STYLE,
    PUBLISHED_CONFIG,
    Rater,
    Raters,
)
from epistemic_modality.core.statistics.relevance import RelevanceEffect
from epistemic_modality.core.statistics.standing import TOO_FEW

AXIS = Axis("Relevance effect", -20, 80)
MEANING = (
    f"{GLOSSARY.term('relevance_effect').meaning} Closer to people is better. r is the correlation with people's "
    "acceptability ratings, item by item."
)


def show_effects(section: Section, raters: Raters) -> pd.DataFrame:
    """Adds a sentence for each respondent and their table, which it returns."""
    subjects = [({"respondent": rater.respondent}, rater) for rater in raters.all]
    table = stack(section.attempt("relevance effect", subjects, lambda rater: _row(rater, raters)))
    for row in rows_of(table):
        sentence = _effect(row).sentence
        if row["respondent"] == PEOPLE:
            sentence = sentence.replace("shows", "show", 1)
        if pd.notna(row["people_effect"]):
            people = AXIS.text(row["people_effect"])
            sentence += f" On the same {row['compared']:,} conditionals, people's is {people}."
        section.say(f"{row['respondent'].title} {sentence}", "finding", row["respondent"].runs)
    caption = "The relevance effect in points of 100, with a 95% interval over scenarios and over any participants."
    section.table("relevance_effect", "Relevance effect", caption, table, folded=True)
    return table


def _row(rater: Rater, raters: Raters) -> Row:
    """People's effect is given only if they rated every conditional that the respondent did."""
    rated, effect, people, theirs = rater.rated, rater.effect, raters.people, np.nan
    is_comparable = rater.config == PUBLISHED_CONFIG and rater.respondent != PEOPLE and "item_id" in rated
    if people is not None and is_comparable and rated["item_id"].isin(people["item_id"].unique()).all():
        theirs = raters.peoples_effect(rated).points
    own = {"relevance_effect": effect.points, "relevance_effect_low": effect.low, "relevance_effect_high": effect.high}
    return own | {"people_effect": theirs, "compared": pd.NA if np.isnan(theirs) else rated["item_id"].nunique()}


def _effect(row: Row) -> RelevanceEffect:
    return RelevanceEffect(*(row[f"relevance_effect{end}"] for end in ("", "_low", "_high")))


def headline(
    config: Label, raters: Sequence[Rater], effects: pd.DataFrame, correlations: dict[Label, float]
) -> Headline:
    scores, baselines = [], {"chance": Baseline("0", "relevance is ignored", 0)}
    for rater in (rater for rater in raters if rater.config == config.name):
        for row in rows_of(effects, respondent=rater.respondent):
            effect = _effect(row)
            if rater.respondent == PEOPLE:
                interval = f"{AXIS.text(effect.low)} to {AXIS.text(effect.high)}"
                baselines["people"] = Baseline.at(AXIS, effect.points, f"{interval}, on all conditionals")
            else:
                scores.append(_score(rater, row, correlations.get(rater.respondent, np.nan)))
    return Headline(config, AXIS, MEANING, scores, baselines, ranked=False, on_same_items=True)


def _score(rater: Rater, row: Row, r: float) -> Score:
    standing, remarks, style = _effect(row).standing, [], ""
    if pd.notna(row["people_effect"]) and standing != TOO_FEW:
        remarks.append(f"people on these items: {AXIS.text(row['people_effect'])}")
    if pd.notna(r) and standing != TOO_FEW:
        remarks.append(f"r\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{r:z.2f}".replace("-", "−"))
    if rater.split and rater.style and rater.split.run.styles != [PLAIN_STYLE]:
        style = GLOSSARY.value("style", rater.style)
    beside = {"remark": "; ".join(remarks), "style": style, "people": row["people_effect"]}
    return Score.judged(rater.respondent, row, "relevance_effect", standing, **beside)
