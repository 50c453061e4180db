"""Which configs a translation covers: those of which it gives every key. So no item has two languages."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from epistemic_modality.core.errors import UserError, counted
from epistemic_modality.core.languages import ENGLISH, shipped_phrases
from epistemic_modality.core.schema.columns import Item
from epistemic_modality.dataset_builder.experiments import Generator, generators
from epistemic_modality.dataset_builder.recipe import Recipe
from epistemic_modality.dataset_builder.sources import Sources
from epistemic_modality.dataset_builder.untranslated import english_entries, words_in
from epistemic_modality.dataset_builder.wording import SAME_AS_ENGLISH, UNNAMED, Wording

log = logging.getLogger(__name__)

RECORDED_STORIES = 96
"""Enough for each phrasing to be drawn."""


class NotCovered(UserError):
    """A wording can't tell one config. The message is a clause that gives the reason."""


@dataclass(frozen=True)
class RecordingWording(Wording):
    read: set[str] = field(default_factory=set)

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return super().__getitem__(key)


@cache
def keys_read(items: Callable[[Recipe], Iterable[Item]]) -> frozenset[str]:
    """The keys that a generator reads. A build may read fewer, but one with another seed would need the others."""
    wording = RecordingWording("default", Wording.load().entries)
    for _ in items(Recipe(0, RECORDED_STORIES, wording, Sources(None))):
        pass
    return frozenset(wording.read)


def require_covered(generator: Generator, wording: Wording) -> None:
    """An English wording covers every config, because the keys that it lacks are English too."""
    if not wording.is_translation:
        return
    if generator.experiment.credits:
        raise NotCovered("a wording can't translate the text of their sources")
    needed = set(keys_read(generator.items))
    if wording["language.code"] != UNNAMED:
        # Replies that go unread would look like an effect of the language.
        tables = ("replies.", f"{generator.experiment.name}.")
        needed |= {key for key in shipped_phrases(ENGLISH) if key.startswith(tables)}
    if missing := needed & wording.untranslated:
        raise NotCovered(f"it lacks {counted(len(missing), 'key')}: {_abridged(missing, wording)}")


def recipe_for(generator: Generator, recipe: Recipe) -> Recipe:
    """A config that the wording does not cover keeps the default wording."""
    try:
        require_covered(generator, recipe.wording)
    except NotCovered:
        return replace(recipe, wording=Wording.load())
    return recipe


def report_translation(wording: Wording) -> None:
    """Says what a translation that replaces the default wording covers."""
    covered, reasons = [], {}
    for name, generator in generators().items():
        if generator.experiment.task:
            try:
                require_covered(generator, wording)
                covered.append(name)
            except NotCovered as reason:
                reasons[name] = reason
    report(wording, covered, reasons)


def report(wording: Wording, covered: Collection[str], reasons: Mapping[str, Exception]) -> None:
    """Says which configs a wording covers and why not the others. It is an error if it covers none."""
    configs_by_reason = defaultdict(list)
    for name, reason in reasons.items():
        configs_by_reason[str(reason)].append(name)
    lines = [f"  Not {', '.join(names)}: {reason}." for reason, names in configs_by_reason.items()]
    if wording["language.code"] == UNNAMED:
        lines.append(
            'It has no `language.code` and does not read as English. If it is English, add `language.code = "en"`.'
        )
    if wording.is_translation and wording.file:
        lines.append(f"A key that has its English text counts as lacking, unless `{SAME_AS_ENGLISH}` lists it.")
    if not covered:
        raise UserError("\n".join([f"The wording {wording.name} covers no config.", *lines]))
    level = logging.WARNING if wording.file and reasons else logging.INFO
    log.log(level, "%s", "\n".join([f"The wording {wording.name} covers {', '.join(covered)}.", *lines]))


def _abridged(missing: Collection[str], wording: Wording) -> str:
    """A table of which every key is missing is named once, as `exp1.whodunnit.*`."""
    begun = wording.changes.keys()
    others = [key for key, value in wording.entries.items() if (key not in missing or key in begun) and words_in(value)]
    mixed_tables = {table for key in others for table in _tables_of(key)}
    names, english = [], Wording.load().entries
    for key in (key for key in wording.entries if key in missing):
        if kept := english_entries(wording.entries[key], english[key]):
            names.append(f"`{key}` (still has '{kept[0]}')")
        else:
            table = next((table for table in _tables_of(key) if table not in mixed_tables), None)
            names.append(f"`{table}.*`" if table else f"`{key}`")
    return ", ".join(dict.fromkeys(names))


def _tables_of(key: str) -> list[str]:
    """From the outermost inwards."""
    parts = key.split(".")
    return [".".join(parts[:depth]) for depth in range(1, len(parts))]
