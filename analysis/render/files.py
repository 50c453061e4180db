"""The files of a report, and how they replace those of the last."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Self

import pandas as pd

from epistemic_modality.analysis.render.blocks import Block, File, Plot, Section, Table
from epistemic_modality.analysis.render.charts.export import SUFFIXES, Exporter
from epistemic_modality.analysis.render.formats import as_csv
from epistemic_modality.analysis.render.labels import caveat_columns
from epistemic_modality.analysis.render.shown_table import as_latex, shown_table
from epistemic_modality.analysis.render.tabulars import tabulars
from epistemic_modality.core.store.atomic import write_atomically

log = logging.getLogger(__name__)

FORMAT = 1
PAGE = "report.html"
AS_SHOWN = "tables_as_shown"
INDEX = ".files.json"
"""What the last analysis wrote, so that the next removes its outdated files and no one else's."""
ALWAYS_WRITTEN = {
    "accuracy": ["run", "config", "n", "accuracy", "paired_accuracy", "joint_accuracy", "unparsed", *caveat_columns()],
    "anova": ["respondent", "effect", "f", "df1", "df2", "p", *caveat_columns()],
}
"""The tables that the manual promises to programs, with their columns when they have no rows."""


def table_files(blocks: Sequence[Block]) -> dict[str, bytes]:
    """With the files that sections bring whole."""
    texts = {f"tables/{name}.csv": as_csv(pd.DataFrame(columns=columns)) for name, columns in ALWAYS_WRITTEN.items()}
    tables: dict[str, list[Table]] = defaultdict(list)
    for block in blocks:
        if isinstance(block, File):
            texts[block.path] = block.content
        elif isinstance(block, Table) and len(block.frame):
            tables[block.name].append(block)
    for name, parts in tables.items():
        texts[f"tables/{name}.csv"] = as_csv(pd.concat([part.frame for part in parts], ignore_index=True))
        texts[f"tables/{name}.tex"] = parts[0].latex or as_latex(parts)
    return {path: text.encode() for path, text in texts.items()}


def own_file(section: Section, table: str) -> str:
    """The path, without its suffix, of the files that hold one table of the page and no more."""
    return f"{AS_SHOWN}/{section.key}.{table}"


def shown_files(sections: Sequence[Section]) -> dict[str, bytes]:
    texts = {}
    for section in sections:
        for table in (block for block in section.blocks if isinstance(block, Table) and len(block.frame)):
            shown, path = shown_table(table), own_file(section, table.name)
            texts[f"{path}.csv"] = shown.as_csv()
            texts[f"{path}.tex"] = table.latex or tabulars(shown.columns())
    return {path: text.encode() for path, text in texts.items()}


def figure_paths(plots: Sequence[Plot]) -> list[str]:
    return [_figure_path(plot.name, suffix) for plot in plots for suffix in SUFFIXES]


class Figures:
    """The files of a report's plots, drawn while the rest of it is computed."""

    def __init__(self) -> None:
        self._exporter = Exporter()
        self._drawings: dict[str, Future[dict[str, bytes]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exporter.close()

    def start(self, sections: Sequence[Section]) -> None:
        """Starts on those of their plots that are new."""
        for block in (block for section in sections for block in section.blocks):
            if isinstance(block, Plot) and block.name not in self._drawings:
                self.draw(block)

    def draw(self, plot: Plot) -> None:
        self._drawings[plot.name] = self._exporter.start(plot.chart)

    def __iter__(self) -> Iterator[dict[str, bytes]]:
        """Each plot's files, by path."""
        for name, drawing in self._drawings.items():
            yield {_figure_path(name, suffix): content for suffix, content in drawing.result().items()}


def _figure_path(name: str, suffix: str) -> str:
    return f"figures/{name}.{suffix}"


def write_files(out: Path, files: dict[str, bytes]) -> None:
    # The index lists the old files and the new until all are written, so a stop at any point leaves no stray one.
    outdated = _listed(out) - set(files)
    _list(out, [*files, *sorted(outdated)])
    for folder in ("tables", AS_SHOWN, "figures"):
        (out / folder).mkdir(exist_ok=True)
    for path, content in files.items():
        write_atomically(out / path, content)
    for file in (*out.glob("*.*"), *out.glob("*/*")):
        if file.relative_to(out).as_posix() in outdated:
            file.unlink()
    _list(out, list(files))


def _listed(out: Path) -> set[str]:
    try:
        return set(map(str, json.loads((out / INDEX).read_bytes())["files"]))
    except FileNotFoundError:
        return set()
    except (ValueError, KeyError, TypeError):
        log.warning(
            "%s is damaged, and is written anew. Tables and figures that only an earlier analysis had may remain; "
            "`analyze --out` a new folder gives none.",
            out / INDEX,
        )
        return set()


def _list(out: Path, paths: list[str]) -> None:
    write_atomically(out / INDEX, json.dumps({"format": FORMAT, "files": paths}).encode())
