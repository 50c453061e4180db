"""The relevance effect, for the view of people's effects."""

from dataclasses import astuple
from functools import partial

import pandas as pd

from epistemic_modality.analysis.people_effects import PeopleEffect, RunEffect
from epistemic_modality.analysis.render.labels import Label
from epistemic_modality.analysis.stats.effect_sizes import Estimate
from epistemic_modality.analysis.studies.conditionals.raters import (
    GLOSSARY,
    PUBLISHED_CONFIG,
    Rater,
    Raters,
    style_label,
)

EFFECT = Label(
    "relevance", "“If A, then B” is rated higher if A supports B than if it is irrelevant, at the same P(B|A)"
)


def people_effects(raters: Raters) -> list[PeopleEffect]:
    if (people := raters.people) is None:
        return []

    def of_people(rated: pd.DataFrame) -> Estimate:
        return Estimate(*astuple(raters.peoples_effect(rated)))

    def estimates(rater: Rater) -> tuple[Estimate, Estimate]:
        return Estimate(*astuple(rater.effect)), of_people(rater.rated)

    runs = [
        RunEffect.attempt(rater.respondent, rater.unparsed, partial(estimates, rater), style_label(rater.style))
        for rater in raters.all
        if rater.split and rater.config == PUBLISHED_CONFIG
    ]
    config = Label(PUBLISHED_CONFIG, GLOSSARY.configs[PUBLISHED_CONFIG].title)
    meaning = GLOSSARY.term("relevance_effect").meaning
    return [PeopleEffect(EFFECT, config, meaning, of_people(people), runs)]
