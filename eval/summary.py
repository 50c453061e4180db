"""The scores that a run ends with: as a DataFrame, and in the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table

from epistemic_modality.core.errors import NotEstimable
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.schema.methods import GENERATE
from epistemic_modality.core.schema.roles import check_rows, failed_participants, scored_rows
from epistemic_modality.core.schema.scoring import LARGELY_UNREAD
from epistemic_modality.core.schema.tasks import CONDITIONAL, HEDGE, PROBABILITY, Score, Scoreboard
from epistemic_modality.core.schema.tasks.choice import ORDERING
from epistemic_modality.core.statistics.hedging import Hedging, probability_scores
from epistemic_modality.core.statistics.intervals import indexed, mean_interval
from epistemic_modality.core.statistics.relevance import relevance_effect, with_own_probability
from epistemic_modality.core.statistics.scores import Scored
from epistemic_modality.core.statistics.standing import Row, Shortcut, standing_sentences
from epistemic_modality.core.store.manifest import Manifest
from epistemic_modality.core.store.records import Run
from epistemic_modality.eval.reasoning import has_delimiter
from epistemic_modality.eval.splits import StoredSplit, recorded_scores
from epistemic_modality.eval.verdict_table import VerdictTable

EXAMPLES, EXCERPT = 3, 100


@dataclass(frozen=True)
class Line:
    """One config of the run, in one style."""

    scoreboard: Scoreboard
    values: dict[str, Any]
    standing: str
    """Where the run stands, in the report's words. It is empty for a config that has no such sentence."""
    notes: list[str]

    @classmethod
    def of(
        cls, run: Run, style: str, answers: pd.DataFrame, manifest: Manifest, others: Sequence[StoredSplit]
    ) -> "Line":
        """`others` are the splits of the run that are at hand."""
        experiment, method = run.experiment, run.settings.method_info
        checks, answers = check_rows(experiment, answers), scored_rows(experiment, answers)
        task, standing = experiment.required_task, ""
        values = {"run": run.name, "config": run.config, "style": style, "n": len(answers), "partial": run.partial}
        values |= recorded_scores(experiment, answers, []) | {"truncated": (answers["status"] == "truncated").mean()}
        values |= task.details(experiment, method, answers)
        scoreboard = task.shown(experiment, method)
        if task.keyed and len(answers):
            row = Scored.of(answers, experiment).table().to_dict("records")[0]
            if method.scored:
                scoreboard = replace(scoreboard, scores=(*scoreboard.scores, ORDERING))
            values |= _intervals_and_chances(row, scoreboard)
            standing = standing_sentences(row, Shortcut.of(manifest, run, answers), partial=run.partial)
        elif task == HEDGE:
            hedging = Hedging.of(answers, [one.answers for one in others if one.run.experiment.task == PROBABILITY])
            values |= {name: _known(value) for name, value in hedging.shares().items()}
            standing = hedging.sentences()
        elif task == PROBABILITY:
            values |= {name: _known(value) for name, value in probability_scores(answers).items()}
        elif method.prompted:
            values |= _rating_intervals(experiment, answers)
            if task == CONDITIONAL:
                standing = _relevance(answers)
        label = f"{run.config} {style}".strip()
        notes = [f"{label}: {note}" for note in (*_checks(run, checks), *_unread(run, answers))]
        subject = "" if task == HEDGE else "This run "
        return cls(scoreboard, values, standing and f"{label}: {subject}{standing}", notes)

    def cell(self, score: Score) -> str:
        """The score with its chance level, and below it its interval."""
        value, chance = self.values[score.name], self.values.get(f"chance_{score.name}")
        text = score.shown(value)
        if chance is not None:
            text += f" ({100 * chance:.3g})"
        if (low := self.values.get(f"{score.name}_low")) is not None:
            text += f"\n[{score.shown(low)}, {score.shown(self.values[f'{score.name}_high'])}]"
        return text


def _known(value: float) -> float | None:
    return None if pd.isna(value) else float(value)


def _intervals_and_chances(row: Row, scoreboard: Scoreboard) -> dict[str, float | None]:
    values = {"read_accuracy": _known(row["read_accuracy"])}
    for score in scoreboard.scores:
        values |= {score.name + end: _known(row[score.name + end]) for end in ("", "_low", "_high")}
        values[f"chance_{score.name}"] = _known(row[f"{score.name}_chance"])
    return values


def _rating_intervals(experiment: Experiment, answers: pd.DataFrame) -> dict[str, float | None]:
    values: dict[str, float | None] = {}
    for score, rows in experiment.required_task.rated(answers).items():
        found = mean_interval(indexed(rows, rows["rating"], experiment.unit), experiment.scale)
        values |= {score + end: _known(found[f"mean{end}"]) for end in ("_low", "_high")}
    return values


def _relevance(answers: pd.DataFrame) -> str:
    try:
        return relevance_effect(with_own_probability(answers)).sentence
    except NotEstimable as reason:
        return f"has no relevance effect to show. {reason}"


@dataclass(frozen=True)
class Summary:
    name: str
    lines: list[Line]
    usage: tuple[int, int]
    """The tokens that a server counted, in and out."""
    verdicts: list[VerdictTable]

    @classmethod
    def of(
        cls, manifest: Manifest, name: str, splits: Sequence[StoredSplit], beside: Sequence[StoredSplit] = ()
    ) -> "Summary":
        """`beside` are further splits of the run, which get no line of their own."""
        lines, verdicts, runs = [], [], [split.run for split in splits]
        for split in splits:
            run, answers = split.run, split.answers
            # Everyone may have failed a check, which `import` has said.
            if scored_rows(run.experiment, answers).empty:
                continue
            if split.verdicts:
                verdicts.append(VerdictTable.of(run, split.verdicts))
            for style in run.styles or [""]:
                in_style = answers[answers["style"] == style] if style else answers
                lines.append(Line.of(run, style, in_style, manifest, [*splits, *beside]))
        usage = sum(run.input_tokens or 0 for run in runs), sum(run.output_tokens or 0 for run in runs)
        return cls(name, lines, usage, verdicts)

    def as_json(self) -> dict[str, Any]:
        """For the other processes of a run, whose machines may have no dataset."""
        return asdict(self)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Summary":
        lines = []
        for line in record["lines"]:
            scores = tuple(Score(**score) for score in line["scoreboard"]["scores"])
            lines.append(Line(**line | {"scoreboard": Scoreboard(line["scoreboard"]["title"], scores)}))
        return cls(record["name"], lines, tuple(record["usage"]), [VerdictTable(**one) for one in record["verdicts"]])

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame([line.values for line in self.lines])

    def show(self, scores: bool = True) -> None:
        """Without `scores`, the verdicts and the notes alone."""
        console = Console(markup=False, highlight=False, width=None if Console().is_terminal else 120)
        for table in self.verdicts:
            table.show(console)
            console.print()
        console.print(f"Run {self.name}")
        for scoreboard in dict.fromkeys(line.scoreboard for line in self.lines if scores):
            console.print(_table(scoreboard, [line for line in self.lines if line.scoreboard == scoreboard]))
        for standing in (line.standing for line in self.lines if scores and line.standing):
            console.print(standing, soft_wrap=True)
        for note in (note for line in self.lines for note in line.notes):
            console.print(note, soft_wrap=True)
        if any(self.usage):
            console.print("Tokens used: {:,} in, {:,} out.".format(*self.usage))


def _checks(run: Run, checks: pd.DataFrame) -> Iterator[str]:
    if run.experiment.has_roles:
        yield "fillers and checks count in no score."
    if run.participants and len(checks):
        failed = len(failed_participants(checks))
        note = ", and are left out of this score" if failed else ""
        yield f"{failed:,} of {run.participants:,} participants failed a check{note}."
    elif len(checks):
        yield f"{checks['passed'].sum():,} of {len(checks):,} answers to checks were right."


def _unread(run: Run, answers: pd.DataFrame) -> Iterator[str]:
    """Why replies gave no answer. Where many did, some of them, and the flag that helps."""
    shares = answers["status"].value_counts(normalize=True)
    truncated, refused = shares.get("truncated", 0), shares.get("refused", 0)
    if truncated:
        yield f"{truncated:.1%} of replies reached the token limit with no answer; they count as unread."
    if refused:
        yield f"{refused:.1%} of requests were refused or filtered; they count as unread."
    unread = answers[answers["status"] != "ok"]
    if len(unread) <= LARGELY_UNREAD * len(answers):
        return
    texts = unread["response"].where(unread["response"] != "", unread.get("reasoning", "")).fillna("")
    shown = "".join(f"\n    {_excerpt(text)}" for text in texts.unique()[:EXAMPLES])
    yield (
        f"{len(unread) / len(answers):.1%} of replies gave no answer that could be read, so this score may say more "
        f"about the format than about the words.{_remedy(run, unread)} Some of them:{shown}"
    )


def _excerpt(text: str) -> str:
    """`repr` keeps a reply on one line, and its control characters away from the terminal."""
    return f"{text[:EXCERPT]!r}…" if len(text) > EXCERPT else repr(text)


def _remedy(run: Run, unread: pd.DataFrame) -> str:
    if run.settings.method_info != GENERATE or (unread["status"] == "refused").mean() > 0.5:
        return ""
    condition = ", if the server gives log-probabilities" if "served_model" in run.observed else ""
    can_be_scored = run.experiment.task not in (HEDGE, PROBABILITY)
    if (unread["status"] == "truncated").mean() <= 0.5:
        return f" --method choice scores the valid replies directly{condition}." if can_be_scored else ""
    reasoned = unread["reasoning"].notna().any() if "reasoning" in unread else False
    if reasoned or unread["response"].map(has_delimiter).any():
        return " Give --thinking off, --thinking N, or a larger --max-new-tokens."
    other_way = f", or --method choice{condition}" if can_be_scored else ""
    return f" Give a larger --max-new-tokens{other_way}."


def _table(scoreboard: Scoreboard, lines: list[Line]) -> Table:
    title = scoreboard.title
    if any(f"chance_{score.name}" in lines[0].values for score in scoreboard.scores):
        title += " (chance)"
    if any(line.values.get(f"{score.name}_low") is not None for line in lines for score in scoreboard.scores):
        title += " [95% interval]"
    headings = ("n", *(score.heading for score in scoreboard.scores), "unread")
    table = Table(
        "config",
        *(Column(heading, justify="right") for heading in headings),
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
    )
    for line in lines:
        row = line.values
        label = f"{row['config']} {row['style']}".strip()
        if row["partial"]:
            label += " (partial)"
        if row["unparsed"] > LARGELY_UNREAD:
            label += " (largely unread)"
        table.add_row(label, f"{row['n']:,}", *map(line.cell, scoreboard.scores), f"{row['unparsed']:.1%}")
    return table
