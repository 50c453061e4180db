"""Where a share of right answers stands against chance and the best shortcut, in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from epistemic_modality.core.store.manifest import Manifest
from epistemic_modality.core.store.records import Run

NEAR = 0.1
"""A score is at chance if its whole interval is within this of chance."""
ROUNDING = 0.005
UNBEATABLE, CONTROLLED = 0.95, 0.55
"""No score can be shown to beat a shortcut above the first. A config is controlled if none is above the second."""
RULE = "a rule that ignores the meaning"
CANNOT_TELL = "these items can't tell understanding from a shortcut"

Row = Mapping[Any, Any]
"""A row of `Scored.table`."""


@dataclass(frozen=True)
class Standing:
    text: str
    """A phrase that starts in lower case."""
    tone: str
    """`good`, `fair`, `poor`, or `neutral` if nothing can be said."""


TOO_FEW = Standing("too few to compare", "neutral")


@dataclass(frozen=True)
class Shortcut:
    """The best rule that the audit of a config found."""

    name: str
    accuracy: float
    controlled: str | None = None
    """A config on the same words, which no shortcut passes."""
    on_like_items: bool = True
    """False for a run that lacks some kind of item. On its items, the rule may score far more."""

    @classmethod
    def of(cls, manifest: Manifest, run: Run, answers: pd.DataFrame) -> "Shortcut | None":
        """It is measured on the current items, so a stale run has none."""
        items = manifest.items.get(run.config)
        if not items or not items.shortcut or manifest.is_stale(run):
            return None
        controlled = (
            name
            for name, other in manifest.items.items()
            if set(other.experiment.strong) & set(run.experiment.strong)
            and other.experiment.variant == run.experiment.variant
            and other.shortcut
            and other.audit[other.shortcut] <= CONTROLLED
        )
        return cls(items.shortcut, items.audit[items.shortcut], next(controlled, None), has_every_kind(run, answers))


def has_every_kind(run: Run, answers: pd.DataFrame) -> bool:
    """Whether the answers cover each level of each factor."""
    experiment = run.experiment
    return not run.partial or all(set(experiment.levels(one)) <= set(answers[one]) for one in experiment.factors)


def standing(row: Row, shortcut: Shortcut | None = None, score: str = "accuracy") -> Standing:
    """An unread reply counts as wrong in a claim of success, and is left out of a claim of failure."""
    if row.get("unparsed") == 1:
        return Standing("no reply could be read", "neutral")
    if pd.isna(row[f"{score}_low"]):
        return TOO_FEW
    if row[f"{score}_chance"] == 1:
        return Standing("no more than one answer throughout would get", "neutral")
    read = f"read_{score}" if pd.notna(row.get(f"read_{score}")) else score
    if row[f"{score}_low"] > row[f"{score}_chance"]:
        return _against_shortcut(row, score, read, shortcut)
    if pd.isna(row[f"{read}_low"]):
        return Standing("too few replies could be read to compare", "neutral")
    if row[f"{read}_low"] > row[f"{read}_chance"]:
        return Standing("better than chance only among the replies read", "fair")
    return Standing(_not_above_chance(row, read), "poor")


def _against_shortcut(row: Row, score: str, read: str, shortcut: Shortcut | None) -> Standing:
    if not shortcut or shortcut.accuracy <= row[f"{score}_chance"] + ROUNDING:
        return Standing("better than chance", "good")
    if not shortcut.on_like_items and shortcut.accuracy < UNBEATABLE:
        return Standing(f"better than chance, but on this part of the items {RULE} may do as well", "fair")
    if row[f"{score}_low"] > shortcut.accuracy and shortcut.on_like_items:
        return Standing("better than chance and the best shortcut", "good")
    if shortcut.accuracy >= UNBEATABLE:
        return Standing(f"better than chance, but {CANNOT_TELL}", "fair")
    if row[f"{read}_low"] > shortcut.accuracy:
        return Standing("better than chance, and than the best shortcut only among the replies read", "fair")
    if row[f"{read}_high"] < shortcut.accuracy:
        return Standing(f"better than chance, but worse than {RULE}", "fair")
    return Standing(f"better than chance, but not clearly better than {RULE}", "fair")


def _not_above_chance(row: Row, score: str) -> str:
    value, low, high, chance, guessing = (row[score + end] for end in ("", "_low", "_high", "_chance", "_guessing"))
    if high < guessing:
        return "worse than guessing"
    if chance > guessing + ROUNDING:
        return f"{'no' if value <= chance + ROUNDING else 'not clearly'} better than one answer throughout"
    if chance - NEAR <= low and high <= chance + NEAR:
        return "at chance"
    return f"{'no' if high <= chance + NEAR else 'not clearly'} better than chance"


def standing_sentences(row: Row, shortcut: Shortcut | None = None, items: str = "", partial: bool = False) -> str:
    """To follow the name of a run. `items` says which items the row is about, as in `of the false-belief items`."""
    found, share = standing(row, shortcut), _percent(row, "accuracy")
    chance = f"Chance is {row['accuracy_chance']:.1%}"
    if row["accuracy_chance"] > row["accuracy_guessing"] + ROUNDING:
        chance += ", from one answer throughout"
    if shortcut:
        scope = " on the whole set" if partial else ""
        chance += f", and the best shortcut scores {shortcut.accuracy:.1%}{scope} ({shortcut.name})"
    sentences = [" ".join(filter(None, ["got", share, items, f"right: {found.text}."])), f"{chance}."]
    if shortcut and shortcut.controlled and shortcut.accuracy > CONTROLLED and found.tone == "fair":
        sentences.append(f"The config {shortcut.controlled} can tell understanding from a shortcut.")
    if pd.notna(row["read_accuracy"]):
        sentences.append(
            f"The {row['unparsed']:.1%} of replies that were unread count as wrong; of those read, "
            f"{_percent(row, 'read_accuracy')} were right."
        )
    return " ".join(sentences)


def _percent(row: Row, score: str) -> str:
    if pd.isna(row[f"{score}_low"]):
        return f"{row[score]:.1%}"
    return f"{row[score]:.1%} [{100 * row[f'{score}_low']:.1f}, {100 * row[f'{score}_high']:.1f}]"
