"""The public statistics. They check their arguments, and find a config's description by its name."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from epistemic_modality.analysis.stats import accuracy, biases, logistic
from epistemic_modality.analysis.studies.conditionals import agreement, judgments
from epistemic_modality.analysis.studies.epistemics import necessity
from epistemic_modality.core.errors import UserError
from epistemic_modality.core.schema.arguments import type_checked
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.store.folder import DEFAULT
from epistemic_modality.core.store.location import is_missing, open_dataset
from epistemic_modality.dataset_builder.build import default_configs


def _keyed(config: str, dataset: str | Path) -> Experiment:
    """One of ours, or else one that the dataset describes."""
    experiments = list(default_configs().values())
    if config not in [experiment.name for experiment in experiments] and not is_missing(dataset):
        experiments += open_dataset(dataset).manifest().experiments()
    known = {experiment.name: experiment for experiment in experiments if experiment.task and experiment.task.keyed}
    if config not in known:
        raise UserError(
            f"There is no config '{config}' with right answers. Choose from {', '.join(known)}, or pass the "
            "`dataset` that has it."
        )
    return known[config]


@type_checked
def accuracy_table(
    answers: pd.DataFrame, config: str, by: str | Sequence[str] | None = None, *, dataset: str | Path = DEFAULT
) -> pd.DataFrame:
    """The scores of a result split with their intervals, overall or for each level of the column `by`."""
    return accuracy.accuracy_table(answers, _keyed(config, dataset), by)


@type_checked
def compare_runs(
    first: pd.DataFrame, second: pd.DataFrame, config: str, *, dataset: str | Path = DEFAULT
) -> pd.DataFrame:
    """`first` minus `second` on the items that both answered, with a t interval over stories."""
    return accuracy.compare_runs(first, second, _keyed(config, dataset))


@type_checked
def fit_accuracy(
    answers: pd.DataFrame, config: str, large: pd.DataFrame | None = None, *, dataset: str | Path = DEFAULT
) -> logistic.AccuracyModel:
    """Regresses `correct` on the config's contrasts, with tests that are clustered by story.

    `large` is the split of a family's larger model.
    """
    return logistic.fit_accuracy(answers, _keyed(config, dataset), large)


@type_checked
def signal_detection(answers: pd.DataFrame, config: str, *, dataset: str | Path = DEFAULT) -> dict[str, float]:
    """Sensitivity to the evidence (d′), word bias and position bias."""
    return biases.signal_detection(biases.Choices(answers), _keyed(config, dataset))


@type_checked
def consistency(answers: pd.DataFrame) -> pd.DataFrame:
    """How often two askings of one question get the same meaning, and Cohen's κ, which discounts habit."""
    return biases.consistency(biases.Choices(answers))


calibration = type_checked(biases.calibration)
strong_modal_curve = type_checked(necessity.strong_modal_curve)
fit_judgments = type_checked(judgments.fit_judgments)
relation_means = type_checked(judgments.relation_means)
compare_ratings = type_checked(agreement.compare_ratings)
human_correlation = type_checked(agreement.human_correlation)
human_reliability = type_checked(agreement.human_reliability)
sample_agreement = type_checked(agreement.sample_agreement)
sentence_correlation = type_checked(agreement.sentence_correlation)
