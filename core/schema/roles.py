"""Fillers and attention checks: items that every participant sees, and that count in no score."""

import pandas as pd

from epistemic_modality.core.schema.columns import Column, Item
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.schema.scale import Scale
from epistemic_modality.core.schema.tasks import AnswerType

FILLER, CHECK = "filler", "check"
ROLE = Column("role", "Null for an item under test. Fillers and checks count in no score.", levels=(FILLER, CHECK))
EXCLUSION_RULE = (
    "A participant who gave a wrong or unreadable answer to any check is left out of every score, figure and test of "
    "that experiment. Their answers stay in the dataset."
)


def is_scored(experiment: Experiment, item: Item) -> bool:
    return not experiment.has_roles or item["role"] not in ROLE.levels


def scored_rows(experiment: Experiment, answers: pd.DataFrame) -> pd.DataFrame:
    """The answers that count: none to a filler or a check, and none of a participant who failed a check."""
    if not experiment.has_roles:
        return answers
    counted = answers["role"].isna()
    if failed := failed_participants(check_rows(experiment, answers)):
        counted &= ~answers["participant"].isin(failed)
    # `correct` now has no nulls, and becomes a column of booleans again.
    return answers[counted].infer_objects()


def failed_participants(checks: pd.DataFrame) -> set[str]:
    """From what `check_rows` gives. A model is no participant, and is never left out."""
    if "participant" not in checks:
        return set()
    return set(checks.loc[~checks["passed"], "participant"].dropna())


def check_rows(experiment: Experiment, answers: pd.DataFrame) -> pd.DataFrame:
    """The answers to checks, with a column `passed`. An answer that can't be read does not pass."""
    checks = answers[answers["role"] == CHECK] if experiment.has_roles else answers[:0]
    passed = [_passes(experiment, dict(row)) for _, row in checks.iterrows()]
    return checks.assign(passed=pd.Series(passed, checks.index, dtype=bool))


def _passes(experiment: Experiment, row: Item) -> bool:
    if experiment.required_task.answer is AnswerType.OPTION:
        return row["prediction"] == row["answer"]
    accepted = Scale.parse(row["answer"]) or Scale(int(row["answer"]), int(row["answer"]))
    return pd.notna(row["rating"]) and row["rating"] in accepted
