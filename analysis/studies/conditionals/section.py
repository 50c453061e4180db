"""The section on conditionals: the figures and tables of Orth et al., and each model's ratings against people's."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from epistemic_modality.analysis.render.blocks import Section, Topic, rows_of, stack
from epistemic_modality.analysis.render.labels import PEOPLE, Label, Respondent
from epistemic_modality.analysis.render.prose import in_sentence
from epistemic_modality.analysis.results import Split
from epistemic_modality.analysis.studies.conditionals import agreement, figures
from epistemic_modality.analysis.studies.conditionals.headline import show_effects
from epistemic_modality.analysis.studies.conditionals.judgments import JudgmentModel, fit_judgments, relation_means
from epistemic_modality.analysis.studies.conditionals.raters import GLOSSARY, PUBLISHED_CONFIG, Rater, Raters, labelled
from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.schema.conditionals import RELATIONS

SCALE = "Judgments are centred: 0 to 100 becomes −0.5 to 0.5."
MIXED = "the replication of the paper's mixed model"
TOO_SMALL = "That model takes the ratings of one conditional as independent, so its p-values can be far too small."


@dataclass(frozen=True)
class Tables:
    """Those that the headline and the paper's tables are made from. Each names its raters in `respondent`."""

    effects: pd.DataFrame
    means: pd.DataFrame
    correlations: pd.DataFrame
    anova: pd.DataFrame
    clustered_effects: pd.DataFrame
    slope_contrasts: pd.DataFrame
    icc: pd.DataFrame

    def r_with_people(self, respondent: Respondent) -> float:
        """In acceptability."""
        rows = rows_of(self.correlations, respondent=respondent, task="acceptability")
        return rows[0]["pearson"] if rows else np.nan


def published_means() -> pd.DataFrame:
    """Table 8 of Orth et al."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))


def conditional_section(raters: Raters, splits: Sequence[Split]) -> tuple[Section, Tables]:
    description = GLOSSARY.configs[PUBLISHED_CONFIG]
    configs = [PUBLISHED_CONFIG, *(split.run.config for split in splits)]
    section = Section(f"on-{PUBLISHED_CONFIG}", description.title, Topic.ERRORS, GLOSSARY, configs)
    if raters.all:
        section.say(description.question)
    # It is computed first, since the findings at the top quote it.
    agreeing = replace(section, blocks=[])
    correlations = _with_people(agreeing, raters)
    effects = show_effects(section, raters)
    means = _means(section, raters.all, correlations)
    section.blocks += agreeing.blocks
    _spread(section, raters.all)
    anova, clustered_effects, slope_contrasts = _mixed_models(section, raters.all)
    icc = _consistency(section, raters, splits)
    return section, Tables(effects, means, correlations, anova, clustered_effects, slope_contrasts, icc)


def _means(section: Section, raters: Sequence[Rater], correlations: pd.DataFrame) -> pd.DataFrame:
    means = stack(section.attempt("mean judgment", labelled(raters), relation_means))
    if means.empty:
        return means
    section.plot(
        "conditionals_means",
        "Judgments by how A bears on B",
        "The mean judgment of “if A, then B”, over its probability and its acceptability. Bars are ± one standard "
        f"deviation. {SCALE} After Figure 5 of Orth et al.",
        figures.means(means),
        table="relation_means",
    )
    accepted = {row["respondent"]: row for row in rows_of(correlations, task="acceptability")}
    rows = []
    for rater in raters:
        own = {row["relation"]: row["mean"] for row in rows_of(means, respondent=rater.respondent)}
        if not own:
            continue
        correlation = accepted.get(rater.respondent, {"pearson": np.nan})
        rows.append(
            {"respondent": rater.respondent}
            | {relation: own.get(relation, np.nan) for relation in RELATIONS}
            | {"r_with_people": correlation["pearson"], "unparsed": rater.unparsed, "refused": rater.refused}
        )
        said = (f"{own[name]:+.2f} where {GLOSSARY.value('relation', name)}" for name in RELATIONS if name in own)
        text = f"{rater.respondent.title}: {', '.join(said).replace('-', '−')}."
        if pd.notna(correlation["pearson"]):
            text += f" Its acceptability ratings correlate with people's at {correlation['pearson']:.2f}"
            text += "." if pd.isna(correlation["ceiling"]) else f"; the ceiling is {correlation['ceiling']:.2f}."
        if rater.respondent != PEOPLE:
            refused = f", counting {rater.refused:.1%} refused" if rater.refused else ""
            text += f" {rater.unparsed:.1%} of its ratings are missing{refused}."
        section.say(text, "finding", rater.respondent.runs)
    caption = f"Each respondent's mean judgment of conditionals. {SCALE}"
    section.table("conditionals_overview", "Mean judgments", caption, pd.DataFrame(rows), folded=True)
    caption = f"The mean and spread of judgments of conditionals (Table 8 of Orth et al.). {SCALE}"
    section.table("relation_means", "Means and standard deviations", caption, means, folded=True)
    if not any(rater.config == PUBLISHED_CONFIG for rater in raters):
        return means
    caption = f"The mean judgments that Orth et al. published for the 144 conditionals. {SCALE}"
    section.table("published_means", "Published means", caption, published_means(), folded=True)
    return means


def _with_people(section: Section, raters: Raters) -> pd.DataFrame:
    if (people := raters.people) is None:
        return pd.DataFrame()
    ceilings = agreement.human_reliability(people)

    def ceilings_on(ratings: pd.DataFrame) -> pd.DataFrame:
        shared = people["item_id"].isin(ratings["item_id"].unique())
        return ceilings if shared.all() else agreement.human_reliability(people[shared])

    def correlated(rater: Rater) -> pd.DataFrame:
        if rater.config != PUBLISHED_CONFIG:
            raise NotEstimable("No people have rated these conditionals.")
        found = agreement.human_correlation(rater.ratings, people)
        return found.merge(ceilings_on(rater.ratings)[["task", "ceiling"]], "left")

    subjects = [({"respondent": rater.respondent}, rater) for rater in raters.others]
    section.say("Does it rate them as people do?", "heading")
    table = stack(section.attempt("table “Correlation with people”", subjects, correlated))
    if len(table):
        section.plot(
            "conditionals_against_people",
            "Ratings against people's, item by item",
            "A point is one of the published conditionals, rated from 0 to 100. On the diagonal, the model's mean "
            "rating is people's.",
            figures.against_people([one for one in raters.all if one.respondent in set(table["respondent"])], people),
            table="human_correlation",
        )
    caption = (
        "How reliable people's mean ratings of the conditionals are, and the highest correlation that this allows."
    )
    section.table("human_reliability", "Reliability of people's ratings", caption, ceilings, folded=True)
    caption = "The correlation of each respondent's mean rating of each conditional with people's."
    section.table("human_correlation", "Correlation with people", caption, table, folded=True)
    return table


def _spread(section: Section, raters: Sequence[Rater]) -> None:
    if not (rated := [rater for rater in raters if rater.ratings["rating"].notna().any()]):
        return
    section.say("How the judgments are spread", "heading")
    section.plot(
        "conditionals_distributions",
        "Distribution of judgments",
        f"How often each judgment of a conditional is given, overall and by how A bears on B. {SCALE} After Figure 4 "
        "of Orth et al.",
        figures.distributions(rated),
        folded=True,
    )
    section.plot(
        "conditionals_trends",
        "Judgments against the probability of B given A",
        "Each judgment of “if A, then B” against the same rater's P(B|A), with least-squares lines. On the dotted "
        f"line the two are equal. {SCALE} After Figures 6 and 7 of Orth et al.",
        figures.trends(rated),
        folded=True,
        terms=["conditional_probability"],
    )


def _mixed_models(section: Section, raters: Sequence[Rater]) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Returns the F tests, the effects with clustered tests and the differences of slopes."""
    if raters:
        section.say("What predicts a judgment", "fold")
        section.say(
            "Each judgment is predicted from the rater's own P(B|A), the relation (how A bears on B) and the metric "
            "(probability or acceptability). The first table tests that by scenario. The others replicate the paper's "
            "mixed model, which has random intercepts by scenario, and by sample or else slopes by participant. "
            f"{TOO_SMALL}"
        )
    fits = section.attempt("mixed model", labelled(raters), fit_judgments)
    for labels, fit in fits:
        if fit.notes:
            section.say(f"{labels['respondent'].title}: {' '.join(fit.notes)}", "note", labels["respondent"].runs)

    def folded(name: str, title: str, caption: str, compute: Callable[[JudgmentModel], pd.DataFrame]) -> pd.DataFrame:
        return section.tabulate(
            name,
            f"Replication: {in_sentence(title)}",
            caption,
            fits,
            lambda fit: _with_labels(compute(fit)),
            folded=True,
        )

    caption = (
        "Effects on the centred judgment, by least squares, with tests that are clustered by scenario and by any "
        "participants. A relation is compared with an irrelevant A, and probability with acceptability, at a P(B|A) "
        "of 50. A judgment may follow P(B|A) along a curve, so that no curve passes for an effect of the relation."
    )
    clustered_effects = section.tabulate(
        "clustered_effects", "Effects", caption, fits, lambda fit: _with_labels(fit.clustered_effects())
    )
    caption = f"Type III F tests, with Kenward–Roger degrees of freedom, in {MIXED} (Tables 9 to 19 of Orth et al.)."
    anova = section.tabulate("anova", "Replication: F tests", caption, fits, JudgmentModel.anova, folded=True)
    caption = (
        f"Fixed effects of {MIXED} (Table 1 of Orth et al.). The intercept is the acceptability of a conditional whose "
        "A is irrelevant, at a P(B|A) of 50. A relation is compared with an irrelevant A, and probability with "
        "acceptability."
    )
    folded("fixed_effects", "Fixed effects", caption, JudgmentModel.fixed_effects)
    caption = f"How steeply a judgment rises with P(B|A) under each relation, in {MIXED}."
    folded("slopes", "Slopes", caption, JudgmentModel.slopes)
    caption = (
        f"One relation's slope on P(B|A) minus another's, in {MIXED}, with Holm's p over the three (Table 2 of Orth et "
        "al.)."
    )
    slope_contrasts = folded("slope_contrasts", "Differences of slopes", caption, JudgmentModel.slope_contrasts)
    caption = f"The centred judgment to expect at a low, medium and high P(B|A), by {MIXED}."
    caption += (
        " The model is a straight line, so it can leave the scale of −0.5 to 0.5 where the ratings follow a curve."
    )
    folded("marginal_means", "Marginal means", caption, JudgmentModel.marginal_means)
    caption = (
        f"One relation's expected judgment minus another's at the same P(B|A), by {MIXED}, with Holm's p over all nine "
        "(Table 20 of Orth et al.)."
    )
    folded("marginal_contrasts", "Differences of marginal means", caption, JudgmentModel.marginal_contrasts)
    folded("variances", "Variances", f"Variances of the random effects in {MIXED}.", JudgmentModel.variances)
    return anova, clustered_effects, slope_contrasts


def _with_labels(table: pd.DataFrame) -> pd.DataFrame:
    """The model's terms and contrasts, with the reader's terms for the page."""

    def label(name: str) -> Label:
        text = re.sub("|".join(RELATIONS), lambda found: f"“{GLOSSARY.value('relation', found[0])}”", name)
        return Label(name, text.replace(" - ", " minus ").replace("if_probability", "probability"))

    return table.assign(**{column: list(map(label, table[column])) for column in table.filter(["term", "contrast"])})


def _consistency(section: Section, raters: Raters, splits: Sequence[Split]) -> pd.DataFrame:
    """Returns the agreement among samples."""
    if splits or raters.others:
        section.say("Does it agree with itself?", "fold")
    sampled = labelled([rater for rater in raters.all if "sample" in rater.ratings])
    caption = "How alike a model's samples rate each conditional, as ICC(2,1) (Table 7 of Orth et al.)."
    icc = section.tabulate("icc", "Agreement among samples", caption, sampled, agreement.sample_agreement)
    scored, pairs = [split for split in splits if not split.run.settings.method_info.prompted], []
    for split in scored:
        own = [rater for rater in raters.all if rater.split and _same_model_and_items(rater.split, split)]
        pairs += [
            ({"respondent": one.respondent, "sentence_run": split.respondent}, (one.ratings, split.answers))
            for one in own
        ]
        if not own:
            section.say(f"{split.title} has no ratings by the same model to be correlated with.", "note")
    if splits and not scored:
        section.say("Correlations with sentence probability need a run with --method sentence.", "note")
    section.tabulate(
        "sentence_correlation",
        "Correlation with sentence probability",
        "The correlation of a conditional's probability and perplexity as a sentence with the same model's mean "
        "rating of it (Table 6 of Orth et al.).",
        pairs,
        lambda pair: agreement.sentence_correlation(*pair),
    )
    return icc


def _same_model_and_items(rated: Split, scored: Split) -> bool:
    ours, theirs = rated.run.settings, scored.run.settings
    same_weights = ours.model == theirs.model and ours.revision in (None, theirs.revision)
    return same_weights and rated.item_digest == scored.item_digest
