"""A table as the page, its own CSV file and LaTeX show it: in the reader's terms, with each run's caveats."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from epistemic_modality.analysis.render.blocks import Row, Table
from epistemic_modality.analysis.render.formats import is_numeric
from epistemic_modality.analysis.render.glossary import Glossary, Term
from epistemic_modality.analysis.render.labels import Label, Respondent
from epistemic_modality.analysis.render.prose import bracketed
from epistemic_modality.analysis.render.tabulars import Column, tabulars
from epistemic_modality.core.tables import as_text_cell

ESTIMATE = re.compile(r"^(.*?)(?: \[(.*), (.*)\])?$")


@dataclass(frozen=True)
class ShownCell:
    text: str
    caveats: tuple[str, ...] = ()
    tone: str = ""


@dataclass(frozen=True)
class ShownRow:
    cells: list[ShownCell]
    runs: list[str]


@dataclass(frozen=True)
class ShownTable:
    headings: list[str]
    terms: list[Term]
    numeric: list[bool]
    rows: list[ShownRow]
    column_runs: list[Sequence[str]]
    """The runs that each column is about. The page shows it while the reader has picked them."""

    def columns(self) -> list[Column]:
        """With each run's caveats after its name."""
        cells = zip(*(row.cells for row in self.rows), strict=True)
        texts = ([bracketed(cell.text, cell.caveats) for cell in column] for column in cells)
        return list(map(Column, self.headings, texts, self.numeric))

    def as_csv(self) -> str:
        """The ends of an interval have columns of their own, so that a spreadsheet takes every number as one."""
        columns = []
        for column in self.columns():
            if not column.numeric:
                columns.append([as_text_cell(text) for text in (column.heading, *column.cells)])
                continue
            plain = (cell.replace("−", "-").replace("–", "").strip() for cell in column.cells)
            values, lows, highs = zip(*(ESTIMATE.findall(cell)[0] for cell in plain), strict=True)
            columns.append([as_text_cell(column.heading), *values])
            if any(lows):
                columns.append([as_text_cell(f"{column.heading}: from"), *lows])
                columns.append([as_text_cell(f"{column.heading}: to"), *highs])
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(zip(*columns, strict=True))
        return text.getvalue()


def shown_table(table: Table, whole: bool = False) -> ShownTable:
    """`whole` keeps the column that names the config, for a file with the rows of several."""
    hidden = [column for column in table.hidden if not (whole and column == "config")]
    cells = table.cells.drop(columns=hidden, errors="ignore")
    rows = [
        ShownRow(
            [
                ShownCell(_text(table.glossary, row, column), getattr(cell, "caveats", ()), getattr(cell, "tone", ""))
                for column, cell in row.items()
            ],
            [run for cell in row.values() if isinstance(cell, Respondent) for run in cell.runs],
        )
        for row in cells.to_dict("records")
    ]
    names: list[Any] = list(cells)
    headings = [name.title if isinstance(name, Respondent) else table.glossary.heading(name) for name in names]
    column_runs: list[Sequence[str]] = [name.runs if isinstance(name, Respondent) else () for name in names]
    numeric = [is_numeric(column) for _, column in cells.items()]
    return ShownTable(headings, list(map(table.glossary.term, names)), numeric, rows, column_runs)


def as_latex(parts: Sequence[Table]) -> str:
    """The rows of all parts, in the page's words. It fits the page, in several `tabular`s if it must."""
    frames = []
    for part in parts:
        columns = shown_table(part, whole=True).columns()
        frames.append(pd.DataFrame({column.heading: column.cells for column in columns}))
    cells = pd.concat(frames, ignore_index=True).fillna("–")
    return tabulars([Column(str(heading), list(texts), is_numeric(texts)) for heading, texts in cells.items()])


def _text(glossary: Glossary, row: Row, column: str) -> str:
    cell = row[column]
    if isinstance(cell, Label):
        return cell.text
    if column == "factor":
        return glossary.factors.title(cell)
    if column in ("level", "base") and "factor" in row:
        return glossary.factors.level(row["factor"], cell)
    return glossary.value(column, cell)
