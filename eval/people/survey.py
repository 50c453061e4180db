"""`export --to survey`: Latin-square lists of a config's items, for people to answer."""

import csv
import io
import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from epistemic_modality.core.errors import UserError, counted, require_range
from epistemic_modality.core.schema.columns import Item
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.schema.methods import IMPORT
from epistemic_modality.core.schema.roles import is_scored
from epistemic_modality.core.schema.selection import chosen_items, warn_of_missing_levels
from epistemic_modality.core.schema.settings import RequestFlags, Settings
from epistemic_modality.core.store.atomic import write_atomically
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.core.tables import WORKBOOK_SUFFIXES, as_text_cell
from epistemic_modality.eval.people.exported import exported_ids, text_for_people
from epistemic_modality.eval.people.latin_square import HIGH, LOW, MEDIUM, REQUIRED, Design

log = logging.getLogger(__name__)

MAX_LISTS = 1000
MAX_LEVELS = 100
"""A column with more is a note on the item, not a factor to balance."""
SUGGESTED = 4


def export_survey(folder: Folder, config: str, out: Path, lists: int | None, flags: RequestFlags) -> Path:
    if out.suffix.lower() in WORKBOOK_SUFFIXES:
        raise UserError(f"The lists are written as CSV, which Excel opens too. Give --out {out.with_suffix('.csv')}.")
    experiment, drawn = survey_lists(folder, config, lists, flags)
    further = [name for name in ("scale", "role") if experiment.declares(name)]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["list", "id", "prompt", "choices", *further, "text"])
    for number, items in enumerate(drawn, 1):
        for item in items:
            # A spreadsheet would turn the scale 1-7 into a date.
            values = {"scale": experiment.scale.in_words, "role": item.get("role") or ""}
            cells = item["id"], item["prompt"], _joined(item.get("choices") or ()), *map(values.__getitem__, further)
            writer.writerow([number, *map(as_text_cell, (*cells, text_for_people(experiment, item)))])
    # Without the byte order mark, Excel reads the file in the system's legacy encoding.
    write_atomically(out, text.getvalue().encode("utf-8-sig"))
    log.info("%s has %s. Log the `id` with each answer.", out, described(drawn))
    return out


def survey_lists(
    folder: Folder, config: str, lists: int | None, flags: RequestFlags
) -> tuple[Experiment, list[list[Item]]]:
    """The items of each list in random order, under their exported ids. Every list has all fillers and checks.

    Without `lists`, there are as many as a story has items. The seed draws the lists and their order.
    """
    require_range("--lists", lists, 1, MAX_LISTS)
    item_set = folder.manifest().items[config]
    experiment, stored = item_set.experiment, folder.read(item_set.path).to_pylist()
    settings = Settings(model="", method=IMPORT.name, item_digest=item_set.digest)
    scored = [item for item in stored if is_scored(experiment, item)]
    chosen = chosen_items(experiment, scored, settings, flags.style, flags.limit)
    warn_of_missing_levels(experiment, scored, settings, flags.style, flags.limit)
    numbers = _list_numbers(experiment, pd.DataFrame(chosen), lists, seed := flags.seed or 0)
    drawn: list[list[Item]] = [[] for _ in range(numbers.max() + 1)]
    placed = list(zip(numbers, chosen, strict=True))
    placed += [(number, item) for item in stored if not is_scored(experiment, item) for number in range(len(drawn))]
    ids = exported_ids(stored)
    # Shuffled, since neighbours in the config are alike.
    for index in np.random.default_rng(seed).permutation(len(placed)):
        number, item = placed[index]
        drawn[number].append(item | {"id": ids[item["id"]]})
    return experiment, drawn


def described(drawn: Sequence[Sequence[Item]]) -> str:
    """Such as "4 lists of 11 or 12 items"."""
    *shorter, longest = sorted({len(items) for items in drawn})
    return f"{counted(len(drawn), 'list')} of {' or '.join([*map('{:,}'.format, shorter), counted(longest, 'item')])}"


def _joined(choices: Sequence[str]) -> str:
    plain = not any("|" in choice or choice.startswith("[") for choice in choices)
    return "|".join(choices) if plain else json.dumps(list(choices), ensure_ascii=False)


def _list_numbers(experiment: Experiment, items: pd.DataFrame, lists: int | None, seed: int) -> NDArray:
    stories, factors = items[experiment.unit], _factors(experiment, items)
    design = Design.of(stories, list(factors.values()))
    size = int(stories.value_counts().max())
    possible = range(size, min(len(items), MAX_LISTS) + 1, size)

    def attempt(count: int) -> tuple[NDArray, bool]:
        assigned = design.assign(count, seed)
        return assigned, not (design.unbalanced(assigned, count) & (design.weights == REQUIRED)).any()

    lists = lists or size
    if lists > len(items):
        reason = f"There are only {len(items):,} items"
    elif lists not in possible:
        most = f"up to {size}" if size * stories.nunique() > len(items) else size
        reason = (
            f"A story has {most} items, of which nobody may see two, so a Latin square needs a multiple of {size} lists"
        )
    else:
        assigned, balanced = attempt(lists)
        if balanced:
            uneven = design.unbalanced(assigned, lists)[1:]
            if names := [name for name, off in zip(factors, uneven, strict=True) if off and experiment.has(name)]:
                log.warning("The lists differ by more than one item in some level of %s.", ", ".join(names))
            return assigned
        needed = [name for name, (_, weight) in factors.items() if weight == REQUIRED]
        reason = f"No such lists were found that balance {' and '.join(needed)}"
    near = sorted(set(possible) - {lists}, key=lambda count: abs(count - lists))[:SUGGESTED]
    fitting = ", ".join(str(count) for count in sorted(near) if attempt(count)[1])
    remedy = f"These numbers can: {fitting}." if fitting else "Choose fewer items with --limit."
    raise UserError(f"--lists {lists} can't give balanced lists of {experiment.name}. {reason}. {remedy}")


def _factors(experiment: Experiment, items: pd.DataFrame) -> dict[str, tuple[pd.Series, float]]:
    """What to balance, and how much it matters.

    The condition and the format come first, then all else that varies within a story. What is the same throughout a
    story can only be balanced where a list holds some of the stories.
    """
    declared = [column.name for column in experiment.columns if column.levels and column.dtype == "string"]
    names = [
        name for name in dict.fromkeys([*experiment.factors, *declared]) if 1 < items[name].nunique() <= MAX_LEVELS
    ]
    stories = items.groupby(experiment.unit)
    within = [name for name in names if stories[name].nunique().max() > 1] or names
    factors = {
        name: (items[name], REQUIRED if name in (within[0], "qa_format") else HIGH if name in within else MEDIUM)
        for name in names
    }
    if experiment.required_task.keyed:
        keys = zip(items["choices"], items["answer"], strict=True)
        factors["the key's place"] = (pd.Series([choices.index(answer) for choices, answer in keys]), LOW)
    if within and (cells := items.groupby(within, dropna=False).ngroup()).nunique() <= MAX_LEVELS:
        factors["their crossing"] = (cells, MEDIUM)
    return factors
