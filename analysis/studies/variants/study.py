"""It owns no config. A variant is analysed by its original's study, and here the two are set side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from epistemic_modality.analysis.render.blocks import FIRST_SCREEN, Section, rows_of, stack
from epistemic_modality.analysis.render.citations import cite
from epistemic_modality.analysis.render.glossary import read_glossary
from epistemic_modality.analysis.render.labels import Label, wording_label
from epistemic_modality.analysis.results import Config, Results
from epistemic_modality.analysis.studies.variants import differences, figures, findings
from epistemic_modality.analysis.studies.variants.pairs import (
    Pair,
    RunWithVariants,
    across_seeds,
    joint_respondent,
    pairs_in,
    runs_with_variants,
)
from epistemic_modality.analysis.studies.variants.spreads import has_spread, spreads
from epistemic_modality.analysis.studies.words.study import verdict_cell
from epistemic_modality.analysis.study import Analysis, Study
from epistemic_modality.core.verdicts.facts import has_verdicts
from epistemic_modality.core.verdicts.verdict import verdicts

GLOSSARY = read_glossary(__package__)
CORRECTION = (
    "Holm's correction makes p (Holm) hold over all rows of one experiment and score. The intervals and the plain p "
    "are not corrected."
)
DIFFERENCES = (
    "A run on a variant was compared with the run of the same model and settings on the original, by paired t tests "
    f"over stories on the items that both answered, with the correction of {cite('holm1979simple')} over all models "
    "and variants for each measure and configuration."
)
OVER_WORDINGS = (
    "The spread over wordings is the standard deviation of a model's scores in them, on the items answered in all. It "
    "comes from a two-way analysis of variance of stories by wordings, so the residual's share is taken off, and its "
    "95% interval is Scheffé's, with the degrees of freedom of the stories alone."
)
OVER_STORIES = "The spread over stories is the standard error of the score in one wording."
OVER_SEEDS = "The spread over seeds is the standard deviation of the scores of runs that differ only in their seed."


def analyse(results: Results, configs: list[Config]) -> Analysis:
    pairs, unpaired = pairs_in(results)
    runs = runs_with_variants(results, pairs)
    section = Section("variants", "Languages and wordings" if pairs or unpaired else "Seeds", glossary=GLOSSARY)
    first_screen = Section(FIRST_SCREEN, "At a glance")
    if pairs:
        section.say(
            "A variant tells the same stories in another language or wording. Each run on a variant is paired, story "
            "by story, with the run of the same model and settings on the original."
        )
    for note in unpaired:
        section.say(note, "note")
    for config in dict.fromkeys(pair.config.label for pair in pairs if not (pair.is_keyed or pair.is_rated)):
        note = f"“{config.text}” has neither a key nor a rating, so its wordings get no paired difference here."
        section.say(f"{note} Each has a section of its own.", "note")
    _show_verdicts(section, [one for one in runs if one.pairs and has_verdicts(one.original.run.experiment)])
    statistics = [*_show_differences(section, first_screen, pairs), *_show_spreads(section, runs)]
    return Analysis([first_screen, section], statistics=statistics, notes=unpaired)


def _show_verdicts(section: Section, runs: Sequence[RunWithVariants]) -> None:
    rows, shown = [], dict[tuple[RunWithVariants, str], dict[str | Label, object]]()
    for one in runs:
        respondent = joint_respondent(one.splits)
        labels: dict[str, object] = {"run": respondent, "config": one.config.label}
        for split in one.splits:
            wording = wording_label(split.run.experiment.variant)
            for word in verdicts(split.run.experiment, split.answers):
                rows.append((labels | {"word": word.word, "variant": wording}, dict(word.figures())))
                # A verdict allows for the number of answers and for unread replies, so it needs no caveat on those.
                run = replace(respondent, caveats=tuple(name for name in respondent.caveats if name == "stale"))
                cells = shown.setdefault((one, word.word), {"run": run, "config": one.config.label, "word": word.word})
                cells[wording] = verdict_cell(word)
    side_by_side = pd.DataFrame(list(shown.values())).fillna("–")
    side_by_side.columns = [name.text if isinstance(name, Label) else name for name in side_by_side]
    caption = (
        "Each cell has the verdict on the word or its translation, and the accuracy with its 95% interval. It rests on "
        "all answers in that wording, which may lack some facts. Two verdicts can differ where the accuracies do not "
        "clearly differ, so see the paired differences below."
    )
    section.table("variant_verdicts", "Each word in each wording", caption, stack(rows), shown=side_by_side)


def _show_differences(section: Section, first_screen: Section, pairs: Sequence[Pair]) -> Iterator[str]:
    """Yields the sentences for a paper's methods."""
    # The tables are computed first, and shown after the findings and the figures.
    tables = replace(section, blocks=[])
    scores = tables.tabulate(
        "variant_differences",
        "Differences from the original",
        "The score in this wording minus that in the original, in points, on the items that both runs answered. The "
        "paired 95% interval is over stories, and for people over participants too. An unread reply counts as wrong. "
        + CORRECTION,
        differences.labelled([pair for pair in pairs if pair.is_keyed]),
        differences.in_scores,
        finish=differences.with_tests,
    )
    tables.tabulate(
        "variant_differences_by_word",
        "Differences on each word",
        "The same for the accuracy on each word, at levels 1 and 2 without the controls. " + CORRECTION,
        differences.labelled([pair for pair in pairs if has_verdicts(pair.config.experiment)]),
        differences.on_each_word,
        finish=differences.with_tests,
        folded=True,
    )
    ratings = tables.tabulate(
        "variant_rating_differences",
        "Differences in mean ratings",
        "The mean rating in this wording minus that in the original, in points of the scale, on the items that both "
        "runs rated, with a paired 95% interval. " + CORRECTION,
        differences.labelled([pair for pair in pairs if pair.is_rated]),
        differences.in_ratings,
        finish=partial(differences.with_tests, estimate="gap"),
    )
    if tables.blocks:
        section.say("Does the wording change the score?", "heading")
    for config in dict.fromkeys(scores.get("config", ())):
        own = scores[(scores["config"] == config) & (scores["score"] == "accuracy")]
        rows = rows_of(own)
        first_screen.say(findings.headline(rows))
        caption = f"Accuracy on “{config.text}” in each wording minus that in the original, with paired 95% intervals."
        if own["unread_could_explain"].any():
            caption += " * Unread replies could explain the differences in this row."
        title = f"{config.text}: differences from the original"
        section.plot(f"{config.name}_by_wording", title, caption, figures.differences(own), table="variant_differences")
        for row in rows:
            section.say(findings.on_difference(row), "finding", row["run"].runs)
    section.blocks += tables.blocks
    if len(scores) or len(ratings):
        yield DIFFERENCES


def _show_spreads(section: Section, runs: Sequence[RunWithVariants]) -> Iterator[str]:
    """Yields the sentences for a paper's methods."""
    subjects = []
    for series in filter(has_spread, across_seeds(runs)):
        splits = [split for one in series for split in one.splits]
        subjects.append(({"run": joint_respondent(splits), "config": series[0].config.label}, series))
    if not subjects:
        return
    section.say("How much does a score owe to its wording, its stories and its seed?", "heading")
    tables = replace(section, blocks=[])
    caption = (
        "Standard deviations in points, on the items that a model answered in all of its wordings and seeds. Where "
        "items have no stories, each scenario or item counts as one."
    )
    table = tables.tabulate("spreads", "Spreads", caption, subjects, spreads)
    known = table.dropna(subset="over_stories") if len(table) else table
    for config in dict.fromkeys(known.get("config", ())):
        own = known[known["config"] == config]
        section.plot(
            f"{config.name}_spreads",
            f"{config.text}: spreads",
            f"How far each model's score on “{config.text}” moves, as a standard deviation. A bar is a 95% interval.",
            figures.spreads(own, GLOSSARY),
            table="spreads",
            terms=[name for name in figures.SPREADS if own[name].notna().any()],
        )
    for row in rows_of(table):
        section.say(findings.on_spread(row), "finding", row["run"].runs)
    section.blocks += tables.blocks
    methods = dict(zip(figures.SPREADS, (OVER_WORDINGS, OVER_STORIES, OVER_SEEDS), strict=True))
    yield from (text for name, text in methods.items() if len(known) and known[name].notna().any())


STUDY = Study(analyse=analyse, rank=6)
