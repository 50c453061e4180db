"""Each config is analysed beside its people, also when no run has answered it."""

from epistemic_modality.analysis.render.citations import cite
from epistemic_modality.analysis.render.prose import listed
from epistemic_modality.analysis.results import Config, Results
from epistemic_modality.analysis.studies.modals.commitment import analyse_commitment
from epistemic_modality.analysis.studies.modals.evidence import analyse_evidence
from epistemic_modality.analysis.studies.modals.forms import Forms
from epistemic_modality.analysis.studies.modals.people_effects import people_effects
from epistemic_modality.analysis.studies.modals.respondents import GLOSSARY
from epistemic_modality.analysis.study import Analysis, Study
from epistemic_modality.core.schema.modals import FORMS, GERMAN_FORMS, SENTENCE_PARTS

ANALYSES = {
    "evidence": (analyse_evidence, Forms(FORMS)),
    "commitment": (analyse_commitment, Forms(FORMS)),
    "evidence_de": (analyse_evidence, Forms(GERMAN_FORMS)),
    "commitment_de": (analyse_commitment, Forms(GERMAN_FORMS)),
}
CHOICES = (
    "A choice of form was scored by how often it equals that of a person in the same situation, and by the correlation "
    "of the forms' shares with people's, each less the form's mean share."
)
RATINGS = "The mean rating of each claim and phrase was correlated with people's."
INTERVALS = (
    "For choices and ratings of forms, intervals come from a jackknife over situations or claims, and for people over "
    "participants too."
)


def analyse(results: Results, configs: list[Config]) -> Analysis:
    analysis = Analysis()
    for config in configs:
        section = config.section(GLOSSARY)
        section.say(config.description.question)
        analyse_config, forms = ANALYSES[config.experiment.base]
        analysis += Analysis([section]) + analyse_config(config, section, forms)
        analysis.people_effects += people_effects(config, forms)
        if config.experiment.variant and config.people is not None:
            section.say("The people are those of the original study. They did not read this wording.", "note")
        if config.splits:
            analysis += _methods(config)
        if config.people is None:
            section.say("People's answers are not in this dataset, so nothing is compared with them.", "note")
    scored = [one.name for one in configs if any(split.run.settings.method_info.scored for split in one.splits)]
    if scored:
        analysis.statistics.append(
            f"On {listed(scored)}, a run that scored the replies enters with its probabilities for them."
        )
    return analysis


def _methods(config: Config) -> Analysis:
    if config.people is None:
        return Analysis(statistics=[INTERVALS])
    people = config.people
    of_sentences = people[people["part"].isin(SENTENCE_PARTS)] if "part" in people else people
    count = of_sentences["participant"].nunique()
    text = f"People's answers to {config.name} are those of {count} participants in {cite('degen2019definitely')}"
    if len(of_sentences) < len(people):
        polled = people.drop(of_sentences.index)["participant"].nunique()
        text += f", and for the phrases those of {polled} in a poll by {cite('zonination2015perceptions')}"
    comparison = RATINGS if "part" in people else CHOICES
    return Analysis(materials=[f"{text}."], statistics=[comparison, INTERVALS])


STUDY = Study(describe=GLOSSARY.describe, analyse=analyse, rank=50)
