"""Which items of a config a run asks, given its method, `--style` and `--limit`."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Hashable, Sequence

from epistemic_modality.core.schema.columns import Item
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.schema.roles import is_scored
from epistemic_modality.core.schema.sampling import Level, cells_of, in_fair_order
from epistemic_modality.core.schema.settings import Settings

log = logging.getLogger(__name__)

MAX_NAMED_LEVELS = 5


def chosen_items(
    experiment: Experiment, items: Sequence[Item], settings: Settings, styles: Sequence[str], limit: int | None = None
) -> Sequence[Item]:
    """In the config's order. A larger limit takes all that a smaller one does."""
    if experiment.styles:
        items = [item for item in items if item["style"] in styles]
    if not settings.method_info.prompted:
        items = [item for item in items if experiment.required_task.has_sentences(item)]
    if limit:
        items = [item for item in items if is_scored(experiment, item)]
    if limit and limit < len(items):
        units = len({item[experiment.unit] for item in items})
        kept = set(itertools.islice(in_fair_order(experiment, items), max(1, round(limit * units / len(items)))))
        items = [item for item in items if item[experiment.unit] in kept]
    return items


def warn_of_missing_levels(
    experiment: Experiment, items: Sequence[Item], settings: Settings, styles: Sequence[str], limit: int | None
) -> None:
    """Says what a limit lacks if it is too small to take every level of every factor, and which limit would."""
    if not limit:
        return
    whole = chosen_items(experiment, items, settings, styles, limit=len(items))
    chosen = chosen_items(experiment, whole, settings, styles, limit)
    levels: dict[Hashable, set[Level]] = defaultdict(set)
    every: dict[Level, None] = {}
    for item, cell in zip(whole, cells_of(experiment, whole), strict=True):
        levels[item[experiment.unit]].update(cell)
        every |= dict.fromkeys(cell)
    taken = {level for item in chosen for level in levels[item[experiment.unit]]}
    if lacking := [level for level in every if level not in taken]:
        order, still_lacking, enough = in_fair_order(experiment, whole), set(every), 0
        while still_lacking:
            still_lacking -= levels[next(order)]
            enough += 1
        log.warning(
            "--limit %s takes %s of the %s items of %s, and none with %s. --limit %s takes some of each.",
            limit,
            f"{len(chosen):,}",
            f"{len(whole):,}",
            experiment.name,
            _listed(lacking),
            round(enough * len(whole) / len(levels)),
        )


def _listed(levels: Sequence[Level]) -> str:
    by_factor = defaultdict(list)
    for factor, value in levels:
        by_factor[factor].append(repr(value))
    parts = []
    for factor, values in by_factor.items():
        if len(values) > MAX_NAMED_LEVELS:
            values = [*values[: MAX_NAMED_LEVELS - 1], f"{len(values) - MAX_NAMED_LEVELS + 1} others"]
        parts.append(f"`{factor}` = {' or '.join(values)}")
    return ", or with ".join(parts)
