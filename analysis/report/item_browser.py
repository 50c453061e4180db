"""The data behind the item browser: every item once, and every run's answers to it.

Each set is compressed, and the page opens it when it is first shown.
"""

import base64
import gzip
import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from epistemic_modality.analysis.render.glossary import Factors
from epistemic_modality.analysis.results import Config, Results, Split

CHARACTERS = 30_000_000
"""Of all replies and reasoning together. Up to here, every one is whole."""
ENDS = 100
"""What is kept of each end of a text that has no room. The answer is at one end or the other."""
TEXTS = ("response", "reasoning")


def item_sets(results: Results) -> list[dict[str, Any]]:
    """One for each build of each config."""
    room, sets = _room(results.splits), []
    for config in results.configs:
        builds: dict[str, list[Split]] = {}
        for split in sorted(config.splits, key=lambda split: split.stale):
            builds.setdefault(split.item_digest, []).append(split)
        for digest, splits in builds.items():
            stale, content = splits[0].stale, json.dumps(_content(config, splits, room), separators=(",", ":"))
            sets.append(
                {
                    "key": f"{config.name}@{digest[:8]}" if stale else config.name,
                    "title": f"{config.title} (earlier build {digest[:8]})" if stale else config.title,
                    "config": config.name,
                    "runs": [split.run.name for split in splits],
                    "packed": base64.b64encode(gzip.compress(content.encode(), 4, mtime=0)).decode(),
                }
            )
    return sets


def _texts(answers: pd.DataFrame) -> list[str]:
    """Each once, and first those that a reader looks for: of the answers that are wrong or unread."""
    fine = answers["correct"] if "correct" in answers else answers["status"] == "ok"
    ordered = answers.filter(TEXTS).to_numpy(object)[fine.to_numpy(bool).argsort(kind="stable")]
    return [text for text in dict.fromkeys(ordered.ravel().tolist()) if isinstance(text, str)]


def _room(splits: Sequence[Split]) -> int:
    """The characters that one split may take. What the terse ones leave goes to the others."""
    needs, left = sorted(sum(map(len, _texts(split.answers))) for split in splits), CHARACTERS
    for place, need in enumerate(needs):
        if need > (share := left // (len(needs) - place)):
            return share
        left -= need
    return CHARACTERS


def _content(config: Config, splits: Sequence[Split], room: int) -> dict[str, Any]:
    experiment = splits[0].run.experiment
    items = splits[0].answers.drop_duplicates("id")
    for split in splits[1:]:
        if new := set(split.answers["id"].tolist()).difference(items["id"].tolist()):
            items = pd.concat([items, split.answers[split.answers["id"].isin(new)].drop_duplicates("id")])
    further = [column.name for column in experiment.columns if column.levels]
    further += [name for name in config.description.filters if experiment.has(name)]
    names = [name for name in dict.fromkeys([*experiment.factors, *further]) if name in items]
    return {
        "keyed": experiment.required_task.keyed,
        **{name: _listed(items, name) for name in ("id", "prompt", "pair_id", "choices", "options")},
        "answer": _listed(items, "answer") if experiment.required_task.keyed else None,
        "factors": [_factor(items[name], name, config.description.factors, experiment.levels(name)) for name in names],
        "runs": [_answers(split, pd.Index(items["id"]), room) for split in splits],
    }


def _listed(rows: pd.DataFrame, column: str) -> list[Any] | None:
    if column not in rows or rows[column].isna().all():
        return None
    return json.loads(rows[column].to_json(orient="values"))


def _factor(values: pd.Series, name: str, terms: Factors, declared: Sequence[str]) -> dict[str, Any]:
    present = [str(level) for level in sorted(values.dropna().unique())]
    levels = list(dict.fromkeys([*(level for level in declared if level in present), *present]))
    return {
        "name": name,
        "title": terms.title(name),
        "levels": [(level, terms.level(name, level)) for level in levels],
        "of": pd.Index(levels).get_indexer(pd.Index(values.map(str, na_action="ignore"), dtype=object)).tolist(),
    }


def _answers(split: Split, ids: pd.Index, room: int) -> dict[str, Any]:
    answers, settings, keyed = split.answers, split.run.settings, split.run.experiment.required_task.keyed
    texts, kept = _texts(answers), list[Any]()
    for text in texts:
        whole = len(text) <= max(room, 3 * ENDS)
        kept.append(text if whole else [text[:ENDS], len(text) - 2 * ENDS, text[-ENDS:]])
        if whole:
            room -= len(text)
    pool = pd.Index(texts, dtype=object)
    status = answers["status"].astype(str)
    if keyed:
        status = status.mask(status == "ok", answers["correct"].map({True: "right", False: "wrong"}))
    own = ("sample", "participant", "cut_off", "forced", "examples", "prediction", "choice_logprobs", "perplexity")
    return {
        "name": split.run.name,
        "title": split.respondent.title,
        "system": settings.system,
        "prompted": settings.method_info.prompted,
        "samples": settings.samples,
        "item": ids.get_indexer(pd.Index(answers["id"])).tolist(),
        "status": status.tolist(),
        "texts": kept,
        **{name: pool.get_indexer(pd.Index(answers[name], dtype=object)).tolist() for name in TEXTS if name in answers},
        **{name: _listed(answers, name) for name in (*own, "rating", "strength", "expression")},
    }
