"""What drives a model's choices, besides the evidence. Unparsed replies are left out throughout."""

import itertools
import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from epistemic_modality.core.errors import NotEstimable, require_columns
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.schema.tasks.choice import meanings_of
from epistemic_modality.core.statistics.intervals import by_people

BINS = 10
QUESTION = ("story_id", "story", "statement", "sample")
READ = (*QUESTION, "participant", "qa_format", "option_order", "choices", "options", "meanings", "answer", "prediction")


@dataclass(frozen=True)
class Choices:
    answers: pd.DataFrame

    @cached_property
    def read(self) -> pd.DataFrame:
        """The parsed answers, with the position and the meaning of what was `said` and of what was `meant` to be."""
        require_columns(self.answers, "choices", "answer", "prediction")
        read = self.answers.filter(READ)[self.answers["prediction"].notna()].reset_index(drop=True)
        if read.empty:
            raise NotEstimable("No reply could be read.")
        offered = {name: read[name].tolist() for name in ("choices", "options", "meanings") if name in read}
        meanings = [meanings_of(dict(zip(offered, row, strict=True))) for row in zip(*offered.values(), strict=True)]
        choices = [np.asarray(own, object).tolist() for own in offered["choices"]]
        added = dict[str, Any](meanings=pd.Series(meanings, dtype=object))
        for name, column in {"said": "prediction", "meant": "answer"}.items():
            added[f"{name}_at"] = list(map(list.index, choices, read[column].tolist()))
            added[name] = list(map(operator.getitem, meanings, added[f"{name}_at"]))
        return read.assign(**added)


def signal_detection(choices: Choices, experiment: Experiment) -> dict[str, float]:
    """Sensitivity, word bias and position bias.

    The signal is an item that calls for the strong word: *must* or *can't*, *know* or *believe*. A positive
    criterion is a reluctance to use it. Where the order of the options varies, d′ and the criterion are
    averaged over the items that list a strong word first and those that don't, and `position_bias` is half
    the difference between the two criteria: positive for a pull to the first option. Under a fixed order it
    can't be told from the criterion. Rates have the log-linear correction of Hautus (1995).
    """
    if not (strong := experiment.strong):
        raise NotEstimable("d′ needs a config that sets a strong word against a weak one.")
    read = choices.read
    signal, said = read["meant"].isin(strong), read["said"].isin(strong)
    measures = {}
    for strong_first, part in read.groupby(read["meanings"].str[0].isin(strong)):
        counts = said[part.index].groupby(signal).agg(["sum", "size"])
        if len(counts) == 2:
            false_alarms, hits = special.ndtri((counts["sum"] + 0.5) / (counts["size"] + 1))
            measures[strong_first] = np.array([hits - false_alarms, -(hits + false_alarms) / 2])
    if not measures:
        raise NotEstimable("d′ needs a readable answer to both a strong and a weak item.")
    d_prime, criterion = np.mean(list(measures.values()), axis=0)
    return {
        "n": len(read),
        "hit_rate": said[signal].mean(),
        "false_alarm_rate": said[~signal].mean(),
        "d_prime": d_prime,
        "criterion": criterion,
        "position_bias": (measures[False][1] - measures[True][1]) / 2 if len(measures) == 2 else np.nan,
    }


def preferences(choices: Choices) -> pd.DataFrame:
    """How often each position and each meaning is chosen, beside how often it is right."""
    read = choices.read
    sides = {"position": (read["said_at"] + 1, read["meant_at"] + 1), "word": (read["said"], read["meant"])}
    return pd.DataFrame(
        {"kind": kind, "option": str(option), "chosen": (said == option).mean(), "right": (meant == option).mean()}
        for kind, (said, meant) in sides.items()
        for option in sorted({*said.unique(), *meant.unique()})
    )


def consistency(choices: Choices) -> pd.DataFrame:
    """How often two askings of one question get the same meaning, and Cohen's κ, which discounts habit."""
    read, rows = choices.read, []
    question = [*QUESTION, "participant"] if by_people(read) else list(QUESTION)
    for across, held in itertools.permutations(("qa_format", "option_order")):
        if not {across, *question} <= set(read):
            continue
        asked = read.filter([across, held, "said"]).assign(question=read.groupby(question, dropna=False).ngroup())
        pairs = asked.merge(asked, on="question")
        pairs = pairs[pairs[f"{across}_x"] < pairs[f"{across}_y"]]
        # The other factor is held fixed. Where each format has an order of its own, that would leave no pairs.
        crossed = held in read and choices.answers.groupby([*question, across])[held].nunique().max() > 1
        if held in read and (crossed or across == "option_order"):
            pairs = pairs[pairs[f"{held}_x"] == pairs[f"{held}_y"]]
        if len(pairs):
            observed = (pairs["said_x"] == pairs["said_y"]).mean()
            expected = (
                pairs["said_x"].value_counts(normalize=True) * pairs["said_y"].value_counts(normalize=True)
            ).sum()
            kappa = (observed - expected) / (1 - expected) if expected < 1 else np.nan
            rows.append({"across": across, "pairs": len(pairs), "agreement": observed, "kappa": kappa})
    if not rows:
        raise NotEstimable("No question has two readable answers to compare.")
    return pd.DataFrame(rows)


def calibration(answers: pd.DataFrame) -> pd.DataFrame:
    """Accuracy in bins of the probability given to the chosen reply, among the valid replies."""
    require_columns(answers, "correct")
    confidence = choice_probabilities(answers).map(np.max)
    bins = answers.assign(confidence=confidence).groupby(np.minimum(confidence * BINS // 1, BINS - 1).to_numpy())
    return bins.agg(n=("correct", "size"), confidence=("confidence", "mean"), accuracy=("correct", "mean")).reset_index(
        drop=True
    )


def calibration_scores(answers: pd.DataFrame) -> dict[str, float]:
    bins = calibration(answers)
    rows = zip(choice_probabilities(answers), answers["choices"], answers["answer"], strict=True)
    return {
        "calibration_error": np.average(abs(bins["confidence"] - bins["accuracy"]), weights=bins["n"]),
        "brier": float(np.mean([np.sum((p - (np.array(choices) == answer)) ** 2) for p, choices, answer in rows])),
    }


def choice_probabilities(answers: pd.DataFrame) -> pd.Series:
    """For each answer, the probabilities of its choices, which add up to 1."""
    require_columns(answers, "choice_logprobs")
    if answers["choice_logprobs"].isna().any():
        raise NotEstimable("This needs the probabilities that --method choice gives.")
    # Leaving such rows out would keep only those that the model was unsure of.
    if any(pd.isna(logprobs).any() for logprobs in answers["choice_logprobs"].map(np.asarray)):
        raise NotEstimable("The server gave no probability for some options, which were outside its top tokens.")
    return answers["choice_logprobs"].map(special.softmax)
