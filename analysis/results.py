"""The runs that one report is about, read from a dataset folder."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from epistemic_modality.analysis.render.blocks import Row, Section, Topic
from epistemic_modality.analysis.render.glossary import Description, Glossary
from epistemic_modality.analysis.render.labels import Label, Respondent
from epistemic_modality.analysis.render.prose import listed, titled
from epistemic_modality.analysis.run_titles import run_titles
from epistemic_modality.core.errors import UserError, counted
from epistemic_modality.core.schema.experiment import Experiment, in_order
from epistemic_modality.core.schema.roles import EXCLUSION_RULE, check_rows, failed_participants, scored_rows
from epistemic_modality.core.schema.scoring import LARGELY_UNREAD
from epistemic_modality.core.schema.settings import Settings
from epistemic_modality.core.schema.tasks import Task
from epistemic_modality.core.statistics.scores import Scored
from epistemic_modality.core.store.anonymous import anonymous_answers, anonymous_run
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.core.store.journal import unfinished
from epistemic_modality.core.store.manifest import Manifest
from epistemic_modality.core.store.records import Run
from epistemic_modality.core.store.runs.listing import require_run

log = logging.getLogger(__name__)

Describe = Callable[[Experiment], Description | None]


@dataclass(frozen=True)
class Options:
    """The arguments of `analyze` that say what to analyse."""

    runs: Sequence[str] = ()
    ratings: Sequence[Path] = ()
    paper_participants: bool = False
    families: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names of the small and the large run, by family."""


@dataclass(frozen=True)
class Split:
    """A run's answers to one config. Reports are passed on, so it is anonymous."""

    run: Run
    """Its `participants` are those whose answers count."""
    answers: pd.DataFrame
    """Those that count: none to a filler or a check, and none of a participant who failed a check."""
    stale: bool
    title: str
    """What the report calls the run."""
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    """All answers to attention checks, with a column `passed`."""

    @classmethod
    def read(cls, folder: Folder, run: Run, stale: bool, title: str) -> "Split":
        answers = anonymous_answers(run, folder.read(run.path)).to_pandas()
        checks, run = check_rows(run.experiment, answers), anonymous_run(run)
        if run.participants:
            run = replace(run, participants=run.participants - len(failed_participants(checks)))
        return cls(run, scored_rows(run.experiment, answers), stale, title, checks)

    @cached_property
    def excluded(self) -> list[str]:
        """The numbers of the participants who failed a check."""
        return sorted(failed_participants(self.checks), key=int)

    @property
    def imported(self) -> int:
        """The count of its participants, with those who failed a check."""
        return (self.run.participants or 0) + len(self.excluded)

    def on_excluded(self, config_title: str) -> str:
        who = "participant" if len(self.excluded) == 1 else "participants"
        return (
            f"In {self.title}, {len(self.excluded):,} of {counted(self.imported, 'participant')} failed a check of "
            f"“{config_title}”: {who} {listed(self.excluded)}. {EXCLUSION_RULE}"
        )

    @property
    def item_digest(self) -> str:
        """Two splits with the same one answered the same build of the items."""
        return self.run.settings.item_digest

    @property
    def applied(self) -> Settings:
        """Its settings, as a server or a batch's export reported them.

        The adjustments follow from the model and the items, so they set no run apart from another.
        """
        return replace(
            self.run.settings,
            adjustments=None,
            **{name: value for name, value in self.run.observed.items() if name in vars(self.run.settings)},
        )

    @cached_property
    def scored(self) -> Scored:
        """Of a config with a key."""
        return Scored.of(self.answers, self.run.experiment)

    @cached_property
    def unread(self) -> float:
        return float((self.answers["status"] != "ok").mean())

    @property
    def respondent(self) -> Respondent:
        return Respondent(self.run.name, self.title, (self.run.name,), self.caveats(self.unread), self.run.participants)

    def caveats(self, unread: float) -> tuple[str, ...]:
        """Those of the split, or of a part of it, with this share of unread replies."""
        applying = {"partial": self.run.partial, "stale": self.stale, "largely unread": unread > LARGELY_UNREAD}
        return tuple(caveat for caveat, applies in applying.items() if applies)


@dataclass(frozen=True)
class Config:
    """A config with all that answered it."""

    experiment: Experiment
    description: Description
    described: bool
    """Whether a study knows it. Otherwise its description is made from its name."""
    splits: list[Split]
    people: pd.DataFrame | None = None
    """The answers of a published study's participants, if the dataset has them."""

    @property
    def name(self) -> str:
        return self.experiment.name

    @property
    def title(self) -> str:
        return self.description.title

    @property
    def label(self) -> Label:
        return Label(self.name, self.title)

    def labelled(self) -> list[tuple[Row, Split]]:
        """Each split with the cells that name it in a table."""
        return [({"run": split.respondent, "config": self.label}, split) for split in self.splits]

    def section(self, glossary: Glossary) -> Section:
        """An empty section of its own, which has the glossary's terms for columns and its own for factors."""
        glossary = replace(glossary, factors=self.description.factors)
        return Section(f"on-{self.name}", self.title, Topic.ERRORS, glossary, [self.name])


@dataclass(frozen=True)
class Results:
    manifest: Manifest
    splits: list[Split]
    """From the smallest model to the largest."""
    configs: list[Config]
    """Those that a run or a study's people answered, in the dataset's order."""
    options: Options
    notes: list[str]

    def of_task(self, task: Task) -> list[Config]:
        return [config for config in self.configs if config.experiment.task == task and config.splits]


def load_results(folder: Folder, options: Options, describe: Describe) -> Results:
    manifest = folder.manifest()
    known = sorted({run.name for run in manifest.runs})
    for name in (name for name in options.runs if name not in known):
        require_run(folder, name)
    _report_unfinished(folder, options.runs, known)
    runs = [run for run in manifest.runs if run.name in (options.runs or known)]
    runs.sort(key=lambda run: (run.parameters or 0, run.name, run.experiment.rank))
    shown = [run for run in runs if options.runs or not manifest.is_stale(run)]
    _check_families(options.families, shown)
    titles = run_titles(map(anonymous_run, runs))
    splits = [Split.read(folder, run, manifest.is_stale(run), titles[run.name]) for run in shown]
    people = {
        config: folder.read(items.path).to_pandas()
        for items in manifest.items.values()
        for config in _shown_beside(items.experiment, shown, options)
    }
    notes = [one.on_excluded(_config(manifest, one.run.experiment, describe).title) for one in splits if one.excluded]
    splits = [split for split in splits if len(split.answers)]
    for run in runs:
        title = _config(manifest, run.experiment, describe).title
        if manifest.is_stale(run):
            fate = "It is shown because you named it, and never pooled with other items."
            fate = fate if options.runs else f"Name the run {run.name} to see it."
            notes.append(f"{titles[run.name]} answered an earlier build of “{title}”. {fate}")
        if run.partial and run in shown:
            notes.append(f"{titles[run.name]} covers only part of “{title}” ({counted(run.rows, 'answer')}).")
    return Results(
        manifest, splits, by_config(manifest, splits, people, describe), options, notes + _on_readers(splits)
    )


def _report_unfinished(folder: Folder, named: Sequence[str], stored: Sequence[str]) -> None:
    for begun in (one for one in unfinished(folder) if one.name in named or not named):
        state = f"The run {begun.name} is unfinished"
        remedy = f"`{folder.command('runs', 'show', begun.name)}` gives the command that finishes it."
        if named and begun.name not in stored:
            raise UserError(f"{state}, so it has nothing to analyse yet. {remedy}")
        answers = counted(len(begun.answers), "answer")
        log.warning("%s, so its %s to %s are left out. %s", state, answers, begun.config, remedy)


def _shown_beside(people: Experiment, runs: Sequence[Run], options: Options) -> set[str]:
    """The configs with which a study's people are shown: their own and its variants, if runs answered those.

    In a report without runs they stand alone.
    """
    if not people.answers:
        return set()
    configs = {run.config for run in runs if run.experiment.base == people.answers}
    if (options.ratings and people.has("relation")) or not (runs or options.ratings):
        configs.add(people.answers)
    return configs


def by_config(
    manifest: Manifest, splits: Sequence[Split], people: Mapping[str, pd.DataFrame], describe: Describe
) -> list[Config]:
    # People's answers can be in a dataset without the items that they answered, and a stale run without its config.
    experiments = {
        one.answers: replace(one, name=one.answers)
        for one in manifest.experiments()
        if one.answers and one.answers in people
    }
    experiments |= {split.run.config: split.run.experiment for split in splits}
    experiments |= {one.name: one for one in manifest.experiments() if one.name in people}
    experiments |= {split.run.config: split.run.experiment for split in splits if not split.stale}
    return [
        replace(
            _config(manifest, experiment, describe),
            splits=[split for split in splits if split.run.config == experiment.name],
            people=people.get(experiment.name),
        )
        for experiment in in_order(experiments.values())
    ]


def _config(manifest: Manifest, experiment: Experiment, describe: Describe) -> Config:
    """A user's own items belong to no study, even under the name of a config that a later release brought."""
    if experiment.name not in manifest.own_items() and (description := describe(experiment)):
        return Config(experiment, description, True, [])
    summary = experiment.summary.replace("*", "").replace("`", "")
    return Config(experiment, Description(titled(experiment.name), summary), False, [])


def _check_families(families: Mapping[str, Sequence[str]], runs: Sequence[Run]) -> None:
    for family, names in families.items():
        if len(set(names)) != 2 or len(names) != 2:
            raise UserError(f"The family {family} needs two different runs, the small one first.")
        if unknown := set(names) - {run.name for run in runs}:
            raise UserError(f"The family {family} names {min(unknown)}, which is not among the analysed runs.")
        if people := [run.name for run in runs if run.name in names and run.participants]:
            raise UserError(f"The family {family} names {people[0]}, which holds people's answers and has no size.")


def _on_readers(splits: Sequence[Split]) -> list[str]:
    graded: dict[int, dict[str, None]] = {}
    for split in sorted(splits, key=lambda split: split.run.reader):
        graded.setdefault(split.run.reader, {})[split.title] = None
    if len(graded) < 2:
        return []
    versions = "; ".join(f"version {version} graded {', '.join(names)}" for version, names in graded.items())
    return [
        f"These runs were graded by different versions of the reader, which can move a score: {versions}. "
        "`runs regrade` applies today's to all."
    ]
