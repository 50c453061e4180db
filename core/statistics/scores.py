"""Accuracy, paired accuracy, joint accuracy and pair ordering, each with its interval and its chance level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from epistemic_modality.core.errors import NotEstimable, require_columns
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.schema.scoring import PAIR_SIZE, all_right
from epistemic_modality.core.schema.tasks.choice import pair_orderings, right_meaning
from epistemic_modality.core.statistics.intervals import by_people, indexed, proportion_interval

SCORES = ("accuracy", "paired_accuracy", "joint_accuracy")
ORDERING = "pair_ordering"
MAX_CONSTANTS = 10
"""Only the words and the positions that are right most often can be the best answer to give throughout."""


@dataclass(frozen=True)
class Scored:
    """A split's items, pairs and joint groups, each scored once. The scores of any part of it are read from them."""

    answers: pd.DataFrame
    experiment: Experiment
    outcomes: dict[str, pd.Series]
    """For each score, right or wrong, indexed by story first."""
    members: dict[str, NDArray]
    """For each score, the outcome that each answer belongs to, or -1."""

    @classmethod
    def of(cls, answers: pd.DataFrame, experiment: Experiment) -> "Scored":
        correct = answers["correct"].to_numpy(float, na_value=np.nan)
        outcomes = {"accuracy": indexed(answers, answers["correct"], experiment.unit, "id")}
        members = {"accuracy": np.where(np.isnan(correct), -1, np.cumsum(~np.isnan(correct)) - 1)}
        # The other scores need one respondent's answers to several items of a story, and a person sees only one.
        whole, pair = answers[:0] if by_people(answers) else answers, [experiment.unit, "pair_id"]
        ordered = "choice_logprobs" in whole and whole["choice_logprobs"].notna().any()
        outcomes["paired_accuracy"] = all_right(whole, pair, PAIR_SIZE)
        outcomes["joint_accuracy"] = all_right(whole, experiment.joint, experiment.joint_size)
        outcomes[ORDERING] = pair_orderings(whole, experiment.unit) if ordered else pd.Series(dtype=float)
        for score in list(outcomes)[1:]:
            index = outcomes[score].index
            keys = pair if score == ORDERING else index.names
            members[score] = np.full(len(answers), -1) if index.empty else index.get_indexer(_keys(answers, keys))
        return cls(answers, experiment, outcomes, members)

    def among_read(self, score: str) -> pd.Series:
        """The outcomes of a score whose replies could all be read."""
        return self.outcomes[score][self._whole(score, self._status == "ok")]

    def table(self, by: str | Sequence[str] | None = None) -> pd.DataFrame:
        """A row of scores for all answers, or one for each level of the column `by`."""
        answers, columns = self.answers, [by] if isinstance(by, str) else list(by or ())
        require_columns(answers, *columns)
        if answers.empty:
            raise NotEstimable("There are no answers.")
        if not by:
            return pd.DataFrame([self.row(np.ones(len(answers), bool))])
        parts = answers[columns].reset_index(drop=True).groupby(by if isinstance(by, str) else columns)
        table = pd.DataFrame(
            {"level": level} | self.row(np.bincount(part.index, minlength=len(answers)) > 0) for level, part in parts
        )
        if table.empty:
            raise NotEstimable(f"No answer has a value in `{columns[0]}`.")
        order = {level: place for place, level in enumerate(self.experiment.levels(by) if isinstance(by, str) else ())}
        return table.sort_values("level", key=lambda levels: levels.map(order), ignore_index=True) if order else table

    def row(self, part: NDArray) -> dict[str, float]:
        """The scores of the answers that `part` is true of. `read_accuracy` is given if some of them are unread."""
        row: dict[str, float] = {"n": int(part.sum())}
        for score in self.outcomes:
            row |= self._estimate(score, score, part)
        status = self._status[part]
        row |= {"unparsed": (status != "ok").mean(), "refused": (status == "refused").mean()}
        row |= self._estimate("read_accuracy", "accuracy", part & (self._status == "ok") & (row["unparsed"] > 0))
        if by_people(self.answers):
            row["participants"] = self.answers["participant"][part].nunique()
        return row

    def _estimate(self, name: str, score: str, part: NDArray) -> dict[str, float]:
        """Chance is the higher of what even guesses score and what the best answer throughout does."""
        columns = [name + end for end in ("", "_low", "_high", "_chance", "_guessing")]
        if not (whole := self._whole(score, part)).any():
            return dict.fromkeys(columns, np.nan)
        outcomes = self.outcomes[score] if whole.all() else self.outcomes[score][whole]
        blind = self._blind[score][whole].mean(axis=0)
        return dict(zip(columns, (*proportion_interval(outcomes), blind.max(), blind[0]), strict=True))

    def _whole(self, score: str, part: NDArray) -> NDArray:
        """For each outcome, whether all of its answers are in the part."""
        return np.bincount(self.members[score][~part] + 1, minlength=len(self.outcomes[score]) + 1)[1:] == 0

    @cached_property
    def _status(self) -> NDArray:
        return self.answers["status"].to_numpy() if "status" in self.answers else np.full(len(self.answers), "ok")

    @cached_property
    def _blind(self) -> dict[str, NDArray]:
        """For each outcome, its chance of being right under even guesses, and then under each answer throughout."""
        columns = self.answers.filter(["choices", "options", "meanings", "answer"])
        items = [dict(zip(columns, row, strict=True)) for row in columns.to_numpy(object)]
        ways = [np.array([1 / len(item["choices"]) for item in items])]
        positions = pd.Series([list(item["choices"]).index(item["answer"]) for item in items])
        for keys in (pd.Series(map(right_meaning, items)), positions):
            ways += [(keys == key).to_numpy(float) for key in keys.value_counts().index[:MAX_CONSTANTS]]
        blind = {ORDERING: np.full((len(self.outcomes[ORDERING]), 1), 0.5)}
        for score in SCORES:
            # The last row takes the answers that belong to no outcome.
            products = np.ones((len(self.outcomes[score]) + 1, len(ways)))
            np.multiply.at(products, self.members[score], np.column_stack(ways))
            blind[score] = products[:-1]
        return blind

    @cached_property
    def best_constant(self) -> float:
        """The accuracy of the best word, or position, given throughout."""
        return float(self._blind["accuracy"][:, 1:].mean(axis=0).max())


def _keys(answers: pd.DataFrame, names: Sequence[str]) -> pd.Index:
    return pd.MultiIndex.from_arrays([answers[name] for name in names]) if names[1:] else pd.Index(answers[names[0]])
