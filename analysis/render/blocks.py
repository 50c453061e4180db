"""What a report is made of: sections of tables, figures and text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from epistemic_modality.analysis.render.charts.shapes import Chart
from epistemic_modality.analysis.render.formats import readable
from epistemic_modality.analysis.render.glossary import SHARED, Glossary, Term
from epistemic_modality.analysis.render.labels import Label
from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.schema.names import digest

T = TypeVar("T")
Row = Mapping[Any, Any]
Labelled = Iterable[tuple[Row, T]]
"""Things to compute on, each with the cells that name it in a table."""

FIRST_SCREEN = "overview"
"""The key of the section whose blocks stand at the top of the first screen."""


class Topic(Enum):
    """The questions under which the page lists its sections."""

    SCORES = "How did they do?"
    ERRORS = "Where do they fail?"
    VALIDITY = "Can I trust it?"
    PAPER = "What goes in the paper?"


@dataclass(frozen=True)
class Table:
    name: str
    """Tables of one name share a CSV and a LaTeX file in `tables/`."""
    title: str
    caption: str
    frame: pd.DataFrame
    glossary: Glossary = SHARED
    folded: bool = False
    hidden: Sequence[str] = ()
    """The columns that only the files have."""
    shown: pd.DataFrame | None = None
    """The cells of the page and of LaTeX, if they are not simply the frame's."""
    latex: str | None = None

    @cached_property
    def cells(self) -> pd.DataFrame:
        return readable(self.frame, self.glossary) if self.shown is None else self.shown


@dataclass(frozen=True)
class File:
    path: str
    label: str
    content: str


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    chart: Chart
    table: str | None = None
    """The table that holds its numbers."""
    folded: bool = False
    terms: Sequence[Term] = ()
    """Those whose meanings a reader needs."""


@dataclass(frozen=True)
class Text:
    text: str
    kind: str
    """`paragraph`, `finding`, `note`, `methods` (to be copied), `heading`, or `fold`: a heading that starts closed."""
    runs: Sequence[str] = ()
    """Those that it is about."""


Block = Table | Plot | Text | File


@dataclass
class Section:
    key: str
    """Its name in a link. Sections with one key are shown as one, so several studies can add to it."""
    title: str
    topic: Topic = Topic.SCORES
    glossary: Glossary = SHARED
    configs: Sequence[str] = ()
    """Those whose scores on the first screen link to it."""
    blocks: list[Block] = field(default_factory=list)

    def say(self, text: str, kind: str = "paragraph", runs: Sequence[str] = ()) -> None:
        self.blocks.append(Text(text, kind, runs))

    def plot(self, name: str, title: str, caption: str, chart: Chart, terms: Sequence[str] = (), **more: Any) -> None:
        # A user's factor can be called anything, and a file can't.
        if (safe := re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:100]) != name:
            name = f"{safe}_{digest(name)}"
        self.blocks.append(Plot(name, title, caption, chart, terms=list(map(self.glossary.term, terms)), **more))

    def table(self, name: str, title: str, caption: str, frame: pd.DataFrame, **more: Any) -> None:
        """Adds it unless it is empty. A config's own section does not repeat the config in each row."""
        hidden = [*more.pop("hidden", ()), *(["config"] if self.configs else [])]
        if len(frame):
            self.blocks.append(Table(name, title, caption, frame, self.glossary, hidden=hidden, **more))

    def tabulate(
        self,
        name: str,
        title: str,
        caption: str,
        subjects: Labelled[T],
        compute: Callable[[T], Any],
        finish: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame,
        **more: Any,
    ) -> pd.DataFrame:
        """Adds one table of what `compute` gives for each subject: a frame, or a dictionary for one row."""
        notes = replace(self, blocks=[])
        frame = finish(stack(notes.attempt(f"table “{title}”", subjects, compute)))
        self.table(name, title, caption, frame, **more)
        self.blocks += notes.blocks
        return frame

    def attempt(self, what: str, subjects: Labelled[T], compute: Callable[[T], Any]) -> list[tuple[Row, Any]]:
        """The result for each subject that has one. Notes say why the others have none."""
        results, reasons = [], dict[str, list[str]]()
        for labels, subject in subjects:
            try:
                results.append((labels, compute(subject)))
            except NotEstimable as reason:
                reasons.setdefault(str(reason), []).append(", ".join(self._named(*cell) for cell in labels.items()))
        for cause, names in reasons.items():
            self.say(f"No {what} for {'; '.join(names)}. {cause}", "note")
        return results

    def _named(self, column: str, cell: Label | str) -> str:
        if not isinstance(cell, Label):
            return f"on “{self.glossary.value(column, cell)}”"
        return f"on “{cell.text}”" if column == "config" else cell.text


def stack(results: Labelled[Any]) -> pd.DataFrame:
    if not (pairs := list(results)):
        return pd.DataFrame()
    frames = [result if isinstance(result, pd.DataFrame) else pd.DataFrame([result]) for _, result in pairs]
    labels = pd.DataFrame([dict(own) for own, _ in pairs])
    repeated = labels.loc[labels.index.repeat(list(map(len, frames)))].reset_index(drop=True)
    return pd.concat([repeated, pd.concat(frames, ignore_index=True)], axis=1)


def rows_of(table: pd.DataFrame, **cells: object) -> list[Row]:
    """The rows that have these cells."""
    return [row for row in table.to_dict("records") if all(row[column] == cell for column, cell in cells.items())]
