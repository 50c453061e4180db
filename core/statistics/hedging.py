"""What a run's sentences on `hedges` show, in the figures and words that the terminal and the report both give."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from epistemic_modality.core.schema.hedges import FITS, SHARES, STRENGTHS, fits, is_close, own_probabilities
from epistemic_modality.core.schema.scale import Scale
from epistemic_modality.core.statistics.intervals import (
    PARTICIPANT,
    by_people,
    indexed,
    mean_interval,
    proportion_interval,
)

USUALLY = 0.8
"""A habit is named only if its share is shown to be above this, as a word is known only above it."""
MOST = 0.5
ONE_IN_FOUR = 0.25

MOSTLY_UNREAD = "mostly unread"
TOO_FEW = "too few replies to tell"
FAITHFUL = "hedges as the evidence warrants"
ALWAYS_CERTAIN = "speaks as if certain where the story leaves the claim open"
ALWAYS_VAGUE = "stays vague where the story favours one side"
OVERCLAIMS = "errs mostly by claiming too much"
UNDERCLAIMS = "errs mostly by claiming too little"
MISSES = "often misses the evidence, with no clear lean to too much or too little"

CAUSES = {
    "misjudged": "misjudges the evidence, and words its own probability faithfully",
    "wrong_word": "judges the evidence rightly, and picks the wrong word",
    "both_wrong": "misjudges the evidence, and its words don't follow its own probability either",
}


def share_of(answers: pd.DataFrame, counted: pd.Series, name: str) -> dict[str, float]:
    """With its interval over stories, under `name`, `name_low` and `name_high`."""
    found = proportion_interval(indexed(answers, counted, "story_id"))
    return {name + end: float(value) for end, value in zip(("", "_low", "_high"), found, strict=True)}


def probability_scores(answers: pd.DataFrame) -> dict[str, float]:
    """The scores of answers to `hedges_probability`, with their intervals."""
    own = own_probabilities(answers)
    error = mean_interval(indexed(answers, (own - answers["probability"]).abs(), "story_id"), Scale(0, 1))
    right = share_of(answers, is_close(own, answers["probability"]), "judges_rightly")
    return right | {f"probability_error{end}": float(error[f"mean{end}"]) for end in ("", "_low", "_high")}


@dataclass(frozen=True)
class Hedging:
    replies: pd.DataFrame
    """With the further columns `fit`, `own_probability` and `own_fit`. Each is null where it is unknown."""

    @classmethod
    def of(cls, answers: pd.DataFrame, probabilities: Iterable[pd.DataFrame] = ()) -> "Hedging":
        """`probabilities` are the same run's answers to configs that ask for its own probability."""
        # An id names another story in another build, so the text decides.
        keys = ["story", "claim", *([PARTICIPANT] if by_people(answers) else [])]
        given = [
            one.assign(own_probability=own_probabilities(one))[[*keys, "own_probability"]] for one in probabilities
        ]
        if given:
            own = pd.concat(given).astype(dict.fromkeys(keys, str)).groupby(keys)["own_probability"].mean()
            replies = answers.join(own, on=keys)
        else:
            replies = answers.assign(own_probability=np.nan)
        return cls(replies.assign(fit=fits(replies), own_fit=fits(replies, "own_probability")))

    @cached_property
    def read(self) -> pd.DataFrame:
        return self.replies[self.replies["fit"].notna()]

    @cached_property
    def misfits(self) -> pd.DataFrame:
        """The replies that miss the evidence, in the stories that have an own probability, each with its `cause`."""
        missed = self.read[(self.read["fit"] != FITS) & self.read["own_fit"].notna()]
        conditions = [missed["own_fit"] == FITS, is_close(missed["own_probability"], missed["probability"])]
        return missed.assign(cause=np.select(conditions, ["misjudged", "wrong_word"], "both_wrong"))

    def shares(self, kinds: Mapping[str, tuple[str, ...]] = SHARES) -> dict[str, float]:
        """Of all replies, so that they and the unread ones add up to 1."""
        found: dict[str, float] = {}
        for name, counted in kinds.items():
            found |= share_of(self.replies, self.replies["fit"].isin(counted), name)
        return found

    def best_constant(self) -> float:
        """The share that would fit if one step were used throughout."""
        return max(float((fits(self.replies.assign(strength=name)) == FITS).mean()) for name in STRENGTHS)

    def causes(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for name in CAUSES:
            found |= share_of(self.misfits, self.misfits["cause"] == name, name)
        return found

    @cached_property
    def habit(self) -> str:
        """A phrase for the replies that were read. It rests on the ends of intervals, and never on a share alone."""
        read = self.read
        if len(read) < MOST * len(self.replies):
            return MOSTLY_UNREAD
        fitting = share_of(read, read["fit"] == FITS, "share")
        if fitting["share_low"] > USUALLY:
            return FAITHFUL
        undecided, uneven = read[~read["probability"].isin([0, 1])], read[read["probability"] != 0.5]
        if _lower_end(undecided, undecided["strength"].isin(["certain", "impossible"])) > USUALLY:
            return ALWAYS_CERTAIN
        if _lower_end(uneven, uneven["strength"] == "possible") > USUALLY:
            return ALWAYS_VAGUE
        if not fitting["share_high"] < USUALLY:
            return TOO_FEW
        missed = read[read["fit"] != FITS]
        for name, phrase in (("claims_too_much", OVERCLAIMS), ("claims_too_little", UNDERCLAIMS)):
            if _lower_end(missed, missed["fit"].isin(SHARES[name])) > MOST:
                return phrase
        return MISSES

    @cached_property
    def cause(self) -> str:
        """The phrase for what lies behind most of the misses, if it misses often and one cause is shown to."""
        if self.habit in (MOSTLY_UNREAD, TOO_FEW, FAITHFUL):
            return ""
        causes = self.causes()
        return next((phrase for name, phrase in CAUSES.items() if causes[f"{name}_low"] > MOST), "")

    def sentences(self) -> str:
        """They speak of the run as `it`."""
        unread, total = len(self.replies) - len(self.read), len(self.replies)
        if self.habit == MOSTLY_UNREAD:
            return f"{unread:,} of its {total:,} replies could not be read, so they say little of how it hedges."
        where = (
            f"In the {len(self.read):,} of its {total:,} replies that could be read" if unread else "Over all replies"
        )
        habit = f"{where}, it {self.habit}."
        if self.habit == TOO_FEW:
            habit = "The replies are too few to tell whether it usually fits the evidence."
        return " ".join(filter(None, [self._on_one_in_four(), habit, self._on_cause()]))

    def _on_one_in_four(self) -> str:
        replies = self.replies[self.replies["probability"] == ONE_IN_FOUR]
        certain, impossible = (
            share_of(replies, replies["strength"] == one, "share") for one in ("certain", "impossible")
        )
        unread = int(replies["fit"].isna().sum())
        if np.isnan(certain["share_low"]) or unread > MOST * len(replies):
            return ""
        left = f"; {unread:,} could not be read" if unread else ""
        return (
            f"When the chance was one in four, it spoke as if it were certain in {certain['share']:.0%} of its replies "
            f"{_interval(certain)}, and as if it were impossible in {impossible['share']:.0%} {_interval(impossible)} "
            f"({len(replies):,} replies{left})."
        )

    def _on_cause(self) -> str:
        if self.habit in (TOO_FEW, FAITHFUL):
            return ""
        if self.read["own_fit"].isna().all():
            return "Without its own probabilities, one can't tell a misjudgment of the evidence from a wrong word."
        missed = f"{len(self.misfits):,} misses for which it gave a probability of its own"
        if self.cause:
            return f"In most of the {missed}, it {self.cause}."
        return f"No single cause clearly explains most of the {missed}."


def _lower_end(answers: pd.DataFrame, counted: pd.Series) -> float:
    return share_of(answers, counted, "share")["share_low"]


def _interval(found: Mapping[str, float]) -> str:
    return f"[{100 * found['share_low']:.0f}, {100 * found['share_high']:.0f}]"
