"""The six verdicts as the terminal shows them, and as `check` returns them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from epistemic_modality.core.errors import printable
from epistemic_modality.core.store.records import Run
from epistemic_modality.core.verdicts import sentences
from epistemic_modality.core.verdicts.verdict import KNOWS, Figures, WordVerdict

WORD_WIDTH = 9
FIGURES = "{:<12}{:<16}{:<10}"
METHODS = {
    "choice": "scored as probabilities (--method choice)",
    "generate": "read from its replies (--method generate)",
    "import": "imported",
}


@dataclass(frozen=True)
class VerdictTable:
    """It holds plain values, so that it can be sent to the other processes of a run."""

    run: str
    config: str
    model: str
    method: str
    answers: int
    words: list[dict[str, Any]]

    @classmethod
    def of(cls, run: Run, verdicts: Sequence[WordVerdict]) -> "VerdictTable":
        words = [_row(one) for one in verdicts]
        return cls(run.name, run.config, run.settings.model, run.settings.method, run.rows, words)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.words).drop(columns=["label", "shown"]).assign(run=self.run)

    def as_json(self) -> dict[str, Any]:
        words = {row["word"]: {name: row[name] for name in Figures.__annotations__} for row in self.words}
        return {"run": self.run, "model": self.model, "answers": self.answers, "words": words}

    def known_words(self) -> list[str]:
        return [row["word"] for row in self.words if row["verdict"] == KNOWS]

    def show(self, console: Console) -> None:
        answers = f"{self.answers:,} answers to {self.config}, {METHODS[self.method]}"
        console.print(f"{printable(self.model)}: {answers}", soft_wrap=True)
        # A Chinese character takes two cells of a terminal.
        width = max(WORD_WIDTH, *(cell_len(row["label"]) + 2 for row in self.words))
        console.print(("word".ljust(width) + FIGURES.format("verdict", "accuracy [95%]", "level 3")).rstrip())
        for row in self.words:
            figures = set_cell_size(row["label"], width) + FIGURES.format(row["verdict"], *row["shown"])
            indent, said = cell_len(figures), printable(row["explanation"])
            if row["failed_item"]:
                said += f" For example: {printable(row['failed_item'])}"
            # In a file or a pipe, a word keeps to one line.
            lines = [said]
            if console.is_terminal:
                lines = [line.plain.rstrip() for line in Text(said).wrap(console, max(console.width - indent, 30))]
            console.print((figures + f"\n{' ' * indent}".join(lines)).rstrip(), soft_wrap=True)


def _row(one: WordVerdict) -> dict[str, Any]:
    embedded = f"{one.embedded.right} of {one.embedded.n}" if one.embedded.n else "–"
    return {
        "word": one.word,
        "expression": one.expression,
        **one.figures(),
        "controls": one.controls.accuracy,
        "level_3": one.embedded.accuracy,
        "explanation": sentences.explanation(one),
        "failed_item": sentences.failed_item(one),
        "label": printable(one.label),
        "shown": [sentences.accuracy_with_interval(one), embedded],
    }
