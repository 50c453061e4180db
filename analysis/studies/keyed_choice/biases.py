"""The section “Evidence or habit”: what drives a run's choices besides the evidence, on every keyed config."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from epistemic_modality.analysis.render.blocks import Row, Section, Topic
from epistemic_modality.analysis.render.charts.shapes import Axis, Name, Panels, curves
from epistemic_modality.analysis.render.glossary import Glossary
from epistemic_modality.analysis.results import Config, Split
from epistemic_modality.analysis.stats import biases
from epistemic_modality.analysis.studies.keyed_choice.section import GLOSSARY


def habits_section(glossary: Glossary) -> Section:
    return Section("habits", "Evidence or habit", Topic.VALIDITY, glossary)


def bias_section(configs: Sequence[Config]) -> Section:
    section, splits = habits_section(GLOSSARY), [entry for config in configs for entry in config.labelled()]
    if not splits:
        return section
    section.say(
        "A model can score by habit: a liking for one word, or for the first option. These measures tell that from "
        "following the evidence. Replies that gave no answer are left out."
    )
    choices = [(labels, split.run, biases.Choices(split.answers)) for labels, split in splits]
    section.tabulate(
        "signal_detection",
        "Sensitivity and bias",
        "How well each run tells the items that call for the strong word from the others, and its pull to a word and "
        "to a position. Hits and false alarms are in percent.",
        [(labels, (own, run.experiment)) for labels, run, own in choices if run.experiment.strong],
        lambda subject: biases.signal_detection(*subject),
    )
    folded = partial(section.tabulate, folded=True)
    caption = "How often each run chooses each position and each word, and how often the key is that one, in percent."
    answers = [(labels, own) for labels, _, own in choices]
    folded("preferences", "Favourite words and positions", caption, answers, biases.preferences)
    caption = (
        "How often a run answers one question alike when its format or the order of its options changes, in percent."
    )
    asked_twice = [
        (labels, own) for labels, run, own in choices if run.experiment.has("statement") and not run.participants
    ]
    folded("consistency", "Consistency", caption, asked_twice, biases.consistency)
    if not (scored := scored_answers(splits)):
        section.say("Calibration and the probability of must need a run with --method choice or sentence.", "note")
        return section
    section.say("What its probabilities show", "heading")
    caption = "How far each run's confidence in its choice is from its accuracy. Lower is better."
    folded("calibration", "Calibration", caption, scored, biases.calibration_scores)
    caption = "Each run's accuracy in ten bins of the probability that it gave to its choice, in percent."
    bins = folded("calibration_bins", "Calibration, bin by bin", caption, scored, biases.calibration)
    if len(bins):
        x, y = ((name, Axis.share(name.title())) for name in ("confidence", "accuracy"))
        caption = "Accuracy against the probability given to the chosen reply. A calibrated model follows the diagonal."
        chart = curve_of_each_split(bins, x, y, diagonal=True)
        section.plot("calibration", "Confidence and accuracy", caption, chart, table="calibration_bins")
    return section


def scored_answers(splits: Sequence[tuple[Row, Split]]) -> list[tuple[Row, pd.DataFrame]]:
    """Those that have the probability of each choice."""
    return [(labels, split.answers) for labels, split in splits if split.run.settings.method_info.scored]


def curve_of_each_split(table: pd.DataFrame, x: tuple[str, Axis], y: tuple[str, Axis], diagonal: bool) -> Panels:
    splits = zip(table["run"], table["config"], strict=True)
    names = [Name(f"{run.title} on “{config.text}”", run.runs) for run, config in splits]
    return curves(table.assign(split=names), ("split", lambda name: name), x, y, diagonal)
