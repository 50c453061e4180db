"""The methods of a paper, from what its runs recorded: the items, the models, the procedure and the statistics."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from epistemic_modality.analysis.render.citations import cite
from epistemic_modality.analysis.render.labels import SHIPPED_WORDINGS
from epistemic_modality.analysis.render.prose import listed
from epistemic_modality.analysis.report.paper.procedure import identity, procedure
from epistemic_modality.analysis.results import Config, Results, Split
from epistemic_modality.analysis.study import Analysis
from epistemic_modality.core.errors import counted
from epistemic_modality.core.schema.tasks import CONDITIONAL, OPEN_CHOICE, RATING

MAX_NAMED, ALL, OTHERS = 4, "all runs", "all other runs"


def methods(results: Results, analysis: Analysis) -> list[str]:
    """Paragraphs, with citations as `cite` gives them."""
    paragraphs = (
        [*_items(results), *analysis.materials],
        [*_models(results), *_procedures(results), *_reading(results)],
        [*dict.fromkeys(analysis.statistics), *_statistics(results)],
    )
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _plural(noun: str, names: list[str]) -> str:
    return f"{noun}s {listed(names)}" if len(names) > 1 else f"{noun} {names[0]}"


def _subjects(groups: Mapping[str, list[str]]) -> dict[str, str]:
    """What to call each group of a config's runs. The largest, if it is long, goes unnamed and comes last.

    A name that is no list is true only with the config's name after it, since other runs may not have answered it.
    """
    largest = max(groups, key=lambda key: len(groups[key]))
    if len(groups) == 1 and len(groups[largest]) > MAX_NAMED:
        return {largest: ALL}
    named = {key: _plural("the run", runs) for key, runs in groups.items() if key != largest or len(runs) <= MAX_NAMED}
    return named if largest in named else named | {largest: OTHERS}


def _items(results: Results) -> Iterator[str]:
    if results.splits:
        yield f"We used version {results.manifest.version} of the epistemic-modality dataset."
    for config in (config for config in results.configs if config.splits):
        yield f"Its configuration {config.name} holds {config.description.items}."
        builds = defaultdict(list)
        for split in config.splits:
            builds[_coverage(results, config, split)].append(split.title)
        for build, who in _subjects(builds).items():
            scope = f" on {config.name}" if who in (ALL, OTHERS) else ""
            yield f"{who[0].upper()}{who[1:]}{scope} covered {build}."
    if ours := [config.name for config in results.configs if _has_our_sentences(config)]:
        yield f"The items of {listed(ours)} are made of model-written sentences."


def _has_our_sentences(config: Config) -> bool:
    wordings = {split.run.wording.partition("@")[0] for split in config.splits}
    is_ours = config.described and not config.experiment.credits
    return is_ours and bool(wordings) and wordings <= {"default", *SHIPPED_WORDINGS}


def _coverage(results: Results, config: Config, split: Split) -> str:
    """The seed is that of the build. It did not choose the items that a partial run answered."""
    count, wording = split.answers["id"].nunique(), split.run.wording.partition("@")[0]
    built = results.manifest.items.get(config.name)
    if split.stale:
        text = f"{'only ' if split.run.partial else ''}{counted(count, 'item')} of an earlier build"
    elif split.run.styles and not split.run.partial:
        text = f"the {counted(count, 'item')} of {_plural('the style', list(split.run.styles))}"
    elif built and count < built.rows:
        text = f"{'only ' if split.run.partial else ''}{count:,} of the {built.rows:,} items"
    else:
        text = f"the {counted(count, 'item')}"
    if config.description.seeded:
        text += f" made with seed {split.run.item_seed}"
    if wording not in ("default", ""):
        text += f", in the wording {wording}"
    if split.run.partial and not split.run.participants and split.run.rows < count * split.run.settings.samples:
        text += ", some with samples missing"
    return text


def _models(results: Results) -> Iterator[str]:
    models: dict[str, dict[str, None]] = defaultdict(dict)
    for split in results.splits:
        if not split.run.participants:
            models[identity(split)][split.title] = None
    named = []
    for model, runs in models.items():
        named_after_it = all(f"/{run.partition(' (')[0]} " in f"/{model} " for run in runs)
        named.append(model if named_after_it else f"{model}, in {_plural('the run', list(runs))}")
    if named:
        yield f"The {'models were' if len(named) > 1 else 'model was'} {'; '.join(named)}."


def _procedures(results: Results) -> Iterator[str]:
    procedures: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for config in (config for config in results.configs if config.splits):
        runs = defaultdict(list)
        for split in config.splits:
            runs[procedure(split)].append(split.title)
        for how, who in _subjects(runs).items():
            procedures[how][who].append(config.name)
    for how, subjects in sorted(procedures.items(), key=lambda entry: OTHERS in entry[1]):
        (who, configs), *others = subjects.items()
        yield f"For {who} on {listed(configs)}, {how}."
        if others:
            yield f"The same holds for {', and for '.join(f'{who} on {listed(configs)}' for who, configs in others)}."


def _reading(results: Results) -> Iterator[str]:
    splits = results.splits
    if readers := sorted({split.run.reader for split in splits if not split.run.settings.method_info.scored}):
        versions = _plural("version", list(map(str, readers)))
        yield f"Answers were read from the replies by the package's rules ({versions})."
    if unread := sum(round(split.unread * len(split.answers)) for split in splits):
        most, total = max(splits, key=lambda split: split.unread), sum(len(split.answers) for split in splits)
        yield (
            f"Of {total:,} replies, {unread:,} gave no readable answer; their share was highest, at {most.unread:.1%}, "
            f"for {most.title} on {most.run.config}."
        )


def _statistics(results: Results) -> Iterator[str]:
    """What holds in every study."""
    if any(split.run.participants for split in results.splits):
        yield f"People's variances are clustered by participant and by story, following {cite('cameron2011robust')}."
    unkeyed = (OPEN_CHOICE, RATING, CONDITIONAL)
    if any(split.unread and split.run.experiment.task in unkeyed for split in results.splits):
        yield "Where items have no right answer, unread replies were left out."
