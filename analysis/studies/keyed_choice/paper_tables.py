"""A keyed config's tables for a paper, with a row for each model: the scores and the regressions."""

from collections.abc import Mapping, Sequence

import pandas as pd

from epistemic_modality.analysis.render.blocks import Row, rows_of, stack
from epistemic_modality.analysis.render.labels import Respondent
from epistemic_modality.analysis.render.paper_table import STARS, UNREAD, Measure, PaperTable, published_rows, wide
from epistemic_modality.analysis.results import Config
from epistemic_modality.analysis.stats.contrasts import SIZE, describe_term
from epistemic_modality.analysis.stats.logistic import AccuracyModel
from epistemic_modality.analysis.studies.keyed_choice.families import Family
from epistemic_modality.analysis.studies.keyed_choice.published import Published
from epistemic_modality.core.statistics.intervals import MIN_CLUSTERS
from epistemic_modality.core.statistics.scores import ORDERING, SCORES
from epistemic_modality.core.statistics.standing import CANNOT_TELL, ROUNDING, UNBEATABLE

Fits = Mapping[Respondent, AccuracyModel]
MEASURES = {
    Measure("accuracy", "Accuracy", 1, 100, interval=True): "Accuracy is the share of right answers.",
    Measure("paired_accuracy", "Paired accuracy", 1, 100, interval=True): (
        "Paired accuracy needs both items of a pair right."
    ),
    Measure(
        "joint_accuracy", "Joint accuracy", 1, 100
    ): "Joint accuracy needs all statements about a story right, in one format.",
    Measure("pair_ordering", "Pair ordering", 1, 100): (
        "Pair ordering is the share of pairs in which an answer is likelier where it is right."
    ),
    UNREAD: "Unread replies gave no answer, and count as wrong.",
    Measure("read_accuracy", "Accuracy if read", 1, 100): "Accuracy if read leaves them out.",
}
CLUSTERED = "Tests are clustered by story, and a coefficient that too few stories bear on has none."


def _label(respondent: Respondent) -> str:
    return f"{respondent.text} (people)" if respondent.participants else respondent.text


def scores_table(config: Config, scores: pd.DataFrame, published: Published | None) -> PaperTable:
    rows = [{**row, "label": _label(row["run"])} for row in rows_of(scores)]
    # Chance varies where items differ in their number of options, so it is that of the fullest run.
    fullest = sorted(rows, key=lambda row: ("stale" in row["run"].caveats, -row["n"]))

    def first(column: str) -> float | None:
        return next((row[column] for row in fullest if pd.notna(row.get(column))), None)

    baselines: list[Row] = [{"label": "Chance"} | {score: first(f"{score}_chance") for score in (*SCORES, ORDERING)}]
    caption = [f"Scores in percent on “{config.title}”."]
    caption += [text for measure, text in MEASURES.items() if first(measure.key) is not None]
    caption.append("Chance is the higher of even guessing and the best answer throughout.")
    for row in rows:
        if abs(row["accuracy_chance"] - fullest[0]["accuracy_chance"]) > ROUNDING:
            caption.append(f"On the items that {row['label']} answered, it is {100 * row['accuracy_chance']:.1f}.")
    if any(pd.isna(row["accuracy_low"]) for row in rows):
        caption.append(f"A score on fewer than {MIN_CLUSTERS} stories or participants is on too few to compare.")
    if (shortcut := first("best_shortcut")) is not None:
        baselines.append({"label": "Best shortcut", "accuracy": shortcut})
        caption.append("The best shortcut is a rule that skips the inference under test.")
        if shortcut >= UNBEATABLE:
            caption.append(f"As it scores so high, {CANNOT_TELL}.")
    below = [baselines]
    if published and len(published.scores):
        below.append(published_rows(published.scores))
        source = f"{published.authors} ({published.year})"
        caption.append(f"Published scores are those of {source}, on their own items and not on these.")
    title = f"Scores: {config.title}"
    return PaperTable(f"paper_scores_{config.name}", title, " ".join(caption), list(MEASURES), rows, below)


def regression_table(config: Config, fits: Fits) -> PaperTable:
    own = {split.respondent: fits[split.respondent] for split in config.splits if split.respondent in fits}
    terms = [contrast.name for contrast in config.experiment.contrasts]
    return _coefficients(config, "regression", "Regressions", own, terms, [])


def family_table(config: Config, families: Sequence[Family], fits: Fits) -> PaperTable:
    main = [contrast.name for contrast in config.experiment.contrasts]
    notes = [f"A term with “{SIZE} ×” is that effect in the large model minus in the small."]
    notes += [
        f"{one.name} is {_label(one.small.respondent)} (small) and {_label(one.large.respondent)} (large)."
        for one in families
    ]
    own = {family.respondent: fits[family.respondent] for family in families}
    terms = [SIZE, *main, *(f"{SIZE} × {term}" for term in main)]
    return _coefficients(config, "families", "Regressions with size", own, terms, notes)


def _term_title(config: Config, term: str) -> str:
    """What the page calls the level that the term counts upwards. Two terms never share a title."""
    if term.startswith(f"{SIZE} × "):
        return f"{SIZE} × {_term_title(config, term.removeprefix(f'{SIZE} × '))}"
    titles = {}
    for contrast in config.experiment.contrasts:
        raised = [level for level, code in contrast.codes.items() if code > 0]
        if len(raised) == 1 and config.described:
            titles[contrast.name] = config.description.factors.level(contrast.factor, raised[0])
    return titles[term] if list(titles.values()).count(titles.get(term, "")) == 1 else term


def _coefficients(
    config: Config, name: str, title: str, fits: Fits, terms: Sequence[str], notes: Sequence[str]
) -> PaperTable:
    def label(model: Respondent) -> str:
        return f"{_label(model)} (Firth)" if fits[model].firth else _label(model)

    def level(factor: str, level: object) -> str:
        return f"“{config.description.factors.level(factor, level)}”"

    long = stack(({"model": model}, fit.coefficients()) for model, fit in fits.items())
    rows: list[Row] = [{**row, "label": label(row["model"])} for row in wide(long, "model", "term", "b")]
    main = [term for term in terms if not term.startswith(f"{SIZE} × ") and any(term in row for row in rows)]
    caption = [f"Logistic regressions of a right answer on “{config.title}”, in log odds."]
    caption += [
        *(f"{_term_title(config, term)}: {describe_term(config.experiment, term, level)}." for term in main),
        *notes,
    ]
    if any(fit.firth for fit in fits.values()):
        caption.append("Firth marks a penalised fit, of separated data.")
    return PaperTable(
        f"paper_{name}_{config.name}",
        f"{title}: {config.title}",
        " ".join([*caption, CLUSTERED, STARS]),
        [Measure(term, _term_title(config, term)) for term in terms],
        rows if main else [],
    )
