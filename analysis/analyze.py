"""Result splits in, report out."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from epistemic_modality.analysis.render import files
from epistemic_modality.analysis.render.blocks import FIRST_SCREEN, Plot, Section
from epistemic_modality.analysis.render.glossary import Description
from epistemic_modality.analysis.render.page.render import Report, page
from epistemic_modality.analysis.report.item_browser import item_sets
from epistemic_modality.analysis.report.overview import overview
from epistemic_modality.analysis.report.paper.section import paper_section
from epistemic_modality.analysis.report.provenance import provenance
from epistemic_modality.analysis.results import Config, Options, Results, load_results
from epistemic_modality.analysis.studies import all_studies, reference_files
from epistemic_modality.analysis.study import Analysis, Study
from epistemic_modality.core.errors import UserError
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.store.folder import DEFAULT, Folder

Step = Callable[[str, float], None]
"""Takes what is done next, and the share of the work that is behind."""


# A report is thousands of small tables, on which pandas is slower with Arrow's strings than with Python's.
@pd.option_context("mode.string_storage", "python")
def write_analysis(folder: Folder, options: Options, out: Path) -> Path:
    results = load_results(folder, options, describe)
    # The matrices are small. More threads gain nothing on them, and on a busy machine they wait for each other.
    with threadpool_limits(1), _progress() as step, files.Figures() as figures:
        report = report_on(results, step, figures.start)
        step("Writing the tables", 0.6)
        figures.start(report.sections)
        blocks = [block for section in report.sections for block in section.blocks]
        plots = [block for block in blocks if isinstance(block, Plot)]
        glance = Section(FIRST_SCREEN, "", blocks=[report.overview.table()])
        written = files.table_files([*glance.blocks, *blocks]) | files.shown_files([glance, *report.sections])
        step("Writing the page", 0.7)
        html = page(report, item_sets(results), _command(folder, options), [*written, *files.figure_paths(plots)])
        for number, drawings in enumerate(figures, 1):
            step(f"Drawing the figures, {number} of {len(plots)}", 0.85 + 0.15 * number / len(plots))
            written |= drawings
        files.write_files(out, written | {files.PAGE: html.encode()})
        step("Analysed", 1)
    return out / files.PAGE


def describe(experiment: Experiment) -> Description | None:
    return next(filter(None, (study.describe(experiment) for study in all_studies())), None)


def report_on(results: Results, step: Step, on_ready: Callable[[Sequence[Section]], None]) -> Report:
    """`on_ready` gets the sections so far, after each study."""
    studies, analysis = all_studies(), Analysis()
    # The last ones' figures take longest to draw.
    for number, study in enumerate(reversed(studies)):
        step(f"Computing statistics, part {number + 1} of {len(studies)}", 0.6 * number / len(studies))
        own = [config for config in results.configs if _owner(config, studies) is study]
        analysis = study.analyse(results, own) + analysis
        on_ready(analysis.sections)
    analysis = sum((study.summarise(results, analysis) for study in studies), analysis)
    notes = [*results.notes, *analysis.notes]
    if not results.splits and not _merged(analysis.sections):
        raise UserError(" ".join(["There is nothing to analyse.", *notes, "Run a model, or give --ratings."]))
    sections = [provenance(results, notes), *analysis.sections, paper_section(results, analysis, reference_files())]
    return Report(overview(results, analysis.headlines), _merged(sections), len(notes))


def _owner(config: Config, studies: Sequence[Study]) -> Study | None:
    if config.described:
        return next(study for study in studies if study.describe(config.experiment))
    return next((study for study in studies if config.experiment.task in study.tasks), None)


def _merged(sections: Sequence[Section]) -> list[Section]:
    """One for each key that has any blocks."""
    merged: dict[str, Section] = {}
    for section in sections:
        merged.setdefault(section.key, replace(section, blocks=[])).blocks += section.blocks
    return [section for section in merged.values() if section.blocks]


def _command(folder: Folder, options: Options) -> dict[str, object]:
    """The parts from which the page writes the command that analyses the reader's pick of runs."""
    # A report is passed on, so it names no local path.
    flags = [] if folder.path.resolve() == Path(DEFAULT).resolve() else ["--dataset", "DATASET"]
    if options.paper_participants:
        flags.append("--paper-participants")
    flags += [part for file in options.ratings for part in ("--ratings", file.name)]
    return {
        "flags": shlex.join([*flags, "--out", "report-picked"]),
        "families": [(shlex.join(["--family", name, *runs]), list(runs)) for name, runs in options.families.items()],
    }


@contextmanager
def _progress() -> Iterator[Step]:
    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as progress:
        task = progress.add_task("", total=1)
        yield lambda doing, share: progress.update(task, description=doing, completed=share)
