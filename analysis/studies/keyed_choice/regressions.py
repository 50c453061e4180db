"""The logistic regressions of a right answer on a config's factors: of each run, and of each family with size."""

from functools import partial

import pandas as pd

from epistemic_modality.analysis.render.blocks import Row, Section
from epistemic_modality.analysis.render.charts.shapes import Axis, curves
from epistemic_modality.analysis.render.citations import cite
from epistemic_modality.analysis.render.labels import Label, Respondent
from epistemic_modality.analysis.render.prose import in_sentence, titled
from epistemic_modality.analysis.results import Config, Results
from epistemic_modality.analysis.stats.contrasts import describe_term
from epistemic_modality.analysis.stats.logistic import AccuracyModel, fit_accuracy
from epistemic_modality.analysis.studies.keyed_choice.families import families
from epistemic_modality.analysis.studies.keyed_choice.paper_tables import family_table, regression_table
from epistemic_modality.analysis.studies.keyed_choice.published import Published, after_figure
from epistemic_modality.analysis.study import Analysis

Fits = list[tuple[Row, AccuracyModel]]


def regressions(results: Results, config: Config, section: Section, published: Published | None) -> Analysis:
    """Adds them to the config's section, and returns what goes into a paper."""
    if not config.experiment.contrasts:
        return Analysis()
    section.say("What predicts a right answer", "fold")
    found = families(config.splits, results.options.families)
    for family in found:
        text = f"The family {family.name} is {family.small.title} (small) and {family.large.title} (large)."
        section.say(text, runs=family.respondent.runs)
    models = [(family.respondent, family.small, family.large.answers) for family in found]
    models += [(split.respondent, split, None) for split in config.splits]
    fit = partial(fit_accuracy, word=lambda factor: f"“{config.description.factors.title(factor)}”")
    subjects = [
        ({"model": model, "config": config.label}, (split.answers, split.run.experiment, large))
        for model, split, large in models
    ]
    fits = section.attempt("regression", subjects, lambda arguments: fit(*arguments))
    for labels, one in fits:
        if one.notes:
            section.say(f"{labels['model'].text}: {' '.join(one.notes)}", "note", labels["model"].runs)
    coefficients = _show(section, config, fits, published)

    by_model = {labels["model"]: one for labels, one in fits}
    fitted_families = [family for family in found if family.respondent in by_model]
    tables = [regression_table(config, by_model), family_table(config, fitted_families, by_model)]
    statistics = []
    if fits:
        statistics.append("Right answers were modelled by logistic regression on the design's factors, coded ±0.5.")
    if fits and coefficients["p"].notna().any():
        statistics.append(
            "The regression's t tests are clustered by story, with the correction and the degrees of freedom of "
            f"{cite('bell2002bias')}."
        )
    if any(one.firth for one in by_model.values()):
        statistics.append(f"Where the data were separated, the fit had the penalty of {cite('firth1993bias')}.")
    if fitted_families:
        statistics.append("For two sizes of one model, size and all of its interactions were added.")
    return Analysis(paper_tables=tables, statistics=statistics)


def _show(section: Section, config: Config, fits: Fits, published: Published | None) -> pd.DataFrame:
    """Returns the coefficients."""
    of = f"logistic regressions of a right answer on the factors of “{config.title}”"
    caption = (
        f"Coefficients of the {of}, in log odds, under the paper's ±0.5 contrast codes. An unread reply counts "
        "as wrong. Tests are clustered by story, and p is not corrected for their number."
    )
    tests = section.tabulate("logistic", "Coefficients", caption, fits, partial(_coefficients, config), hidden=["term"])
    folded = partial(section.tabulate, folded=True)
    caption = f"Each level minus its factor's base level, in log odds, from the {of}."
    folded("logistic_levels", "Each level against its base", caption, fits, AccuracyModel.against_base)
    replications = [(labels, fit.replication) for labels, fit in fits]
    purpose = (
        "on items in another wording than its own" if config.experiment.variant else "for comparing with its tables"
    )
    caption = (
        f"A replication of the paper's plain fit, {purpose}. It takes the answers about one story "
        "as independent, so its p-values can be far too small: test with “Coefficients”. A family keeps only the "
        "interactions with size that lower AIC."
    )
    title = "Replication of the paper's plain fit"
    folded("logistic_replication", title, caption, replications, partial(_coefficients, config), hidden=["term"])
    of = "replications of the paper's plain fit"
    folded("logistic_fit", "Fit of the regressions", f"Fit of the {of}.", replications, AccuracyModel.summary)
    if config.experiment.random_effects:
        caption = (
            f"Whether a random effect would lower the AIC of the {of}. Where one does, their standard errors may be "
            "too small."
        )
        folded("random_effects", "Random effects", caption, replications, AccuracyModel.random_effects)
    caption = f"The points of the ROC curves of the {of}."
    points = folded("roc", "Points of the ROC curves", caption, replications, AccuracyModel.roc)
    if len(points):
        x, y = ((f"{kind}_positive_rate", Axis.share(f"{kind.title()} positive rate")) for kind in ("false", "true"))
        caption = (
            f"ROC curves of the {of}. The further a curve is above the diagonal, the better the factors tell which "
            f"answers are right.{after_figure(config, published, 'roc')}"
        )
        chart = curves(points, ("model", Respondent.in_chart), x, y)
        section.plot(f"{config.name}_roc", "ROC curves", caption, chart, table="roc", folded=True)
    return tests


def _coefficients(config: Config, fit: AccuracyModel) -> pd.DataFrame:
    def level(factor: str, level: object) -> str:
        return f"“{in_sentence(config.description.factors.level(factor, level))}”"

    table = fit.coefficients().assign(firth=fit.firth)
    compared = [describe_term(fit.experiment, term, level) for term in table["term"]]
    table.insert(1, "compares", [Label(text, titled(text)) for text in compared])
    return table
