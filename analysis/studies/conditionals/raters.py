"""Who rated conditionals: the published study's people, each prompt style of each run, and each `--ratings` file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from epistemic_modality.analysis.render.blocks import Row
from epistemic_modality.analysis.render.glossary import read_glossary
from epistemic_modality.analysis.render.labels import PEOPLE, Label, Respondent
from epistemic_modality.analysis.render.prose import bracketed, in_sentence
from epistemic_modality.analysis.results import Config, Options, Split
from epistemic_modality.analysis.studies.conditionals.ratings import (
    checked_ratings,
    on_items_of,
    paired_ratings,
    read_ratings,
    remarks_on,
)
from epistemic_modality.core.errors import NotEstimable, UserError
from epistemic_modality.core.statistics.relevance import PROBABILITY, RelevanceEffect, relevance_effect

log = logging.getLogger(__name__)

GLOSSARY = read_glossary(__package__)
PUBLISHED_CONFIG, PLAIN_STYLE = "conditionals", "vanilla"


@dataclass(frozen=True)
class Rater:
    respondent: Respondent
    ratings: pd.DataFrame
    config: str = PUBLISHED_CONFIG
    split: Split | None = None
    style: str | None = None
    unparsed: float = 0.0
    refused: float = 0.0

    @cached_property
    def rated(self) -> pd.DataFrame:
        """The judgments that have both a rating and a P(B|A)."""
        return self.ratings.dropna(subset=["rating", PROBABILITY])

    @cached_property
    def effect(self) -> RelevanceEffect:
        return relevance_effect(self.rated)


@dataclass(frozen=True)
class Raters:
    all: list[Rater]
    """People first, if the dataset has them."""
    people: pd.DataFrame | None
    """Their ratings as distinct participants, whichever coding the mixed model uses."""
    notes: list[str]
    _peoples_effects: dict[frozenset[tuple[str, str]], RelevanceEffect] = field(default_factory=dict)

    def peoples_effect(self, rated: pd.DataFrame) -> RelevanceEffect:
        """On the conditionals, and in the tasks, of these judgments. It is NaN where it can't be estimated."""
        judged = frozenset(zip(rated["item_id"].tolist(), rated["task"].tolist(), strict=True))
        if judged not in self._peoples_effects:
            effect = RelevanceEffect(np.nan, np.nan, np.nan)
            if self.people is not None:
                with suppress(NotEstimable):
                    effect = relevance_effect(on_items_of(rated, self.people))
            self._peoples_effects[judged] = effect
        return self._peoples_effects[judged]

    @property
    def others(self) -> list[Rater]:
        """Than people."""
        return [rater for rater in self.all if rater.respondent != PEOPLE]

    @property
    def files(self) -> list[Rater]:
        return [rater for rater in self.others if not rater.split]


def raters_of(configs: Sequence[Config], splits: Sequence[Split], options: Options) -> Raters:
    raters, people, notes = [], None, []
    rows = next((config.people for config in configs if config.name == PUBLISHED_CONFIG), None)
    if rows is None and (options.ratings or any(split.run.config == PUBLISHED_CONFIG for split in splits)):
        notes.append("People's ratings are not in this dataset, because their source was missing when it was built.")
    if rows is not None:
        people = coded = checked_ratings(rows)
        if options.paper_participants:
            coded = checked_ratings(rows.assign(participant=rows["original_participant"]))
            notes.append("Participants are coded as in the paper, which merges 36 pairs of people who share a number.")
        raters.append(Rater(PEOPLE, coded))
    titles = {config.name: config.title for config in configs}
    for split in splits:
        if split.run.settings.method_info.prompted:
            raters += _styles(split, titles[split.run.config])
    for file in options.ratings:
        if file.stem in [rater.respondent.name for rater in raters]:
            raise UserError(f"A respondent is already named {file.stem}. Rename {file}.")
        ratings = read_ratings(file)
        for remark in remarks_on(ratings, file):
            log.warning("%s", remark)
            notes.append(remark)
        raters.append(Rater(Respondent(file.stem, file.stem), ratings, unparsed=ratings["rating"].isna().mean()))
    return Raters(raters, people, notes)


def _styles(split: Split, title: str) -> Iterator[Rater]:
    """Each is named after the run, and then the config and the style unless they are the usual ones."""
    run = split.run
    for style in run.styles:
        answers = split.answers[split.answers["style"] == style]
        unread, refused = (answers["status"] != "ok").mean(), (answers["status"] == "refused").mean()
        apart = {run.config: title, style: GLOSSARY.value("style", style)}
        apart = {name: in_sentence(text) for name, text in apart.items() if name not in (PUBLISHED_CONFIG, PLAIN_STYLE)}
        respondent = replace(
            split.respondent,
            name=bracketed(run.name, list(apart)),
            text=f"{split.title} ({'; '.join(apart.values())})" if apart else split.title,
            caveats=split.caveats(unread),
        )
        yield Rater(respondent, checked_ratings(paired_ratings(answers)), run.config, split, style, unread, refused)


def style_label(style: str | None) -> Label | None:
    """The plain style goes without saying, and has none."""
    return Label(style, GLOSSARY.value("style", style)) if style and style != PLAIN_STYLE else None


def labelled(raters: Sequence[Rater]) -> list[tuple[Row, pd.DataFrame]]:
    return [({"respondent": rater.respondent}, rater.ratings) for rater in raters]
