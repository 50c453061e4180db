"""A task for Inspect for each config with right answers. It asks and scores as `epistemic-modality run` does."""

import inspect
import logging
import os
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import pandas as pd
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import transcript
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import (
    CORRECT,
    INCORRECT,
    Metric,
    MetricProtocol,
    SampleScore,
    Score,
    Scorer,
    Target,
    metric,
    scorer,
    stderr,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver

from epistemic_modality.cards import DATASET_VARIABLE
from epistemic_modality.core.errors import UserError, require_range
from epistemic_modality.core.schema.arguments import coerce
from epistemic_modality.core.schema.methods import GENERATE
from epistemic_modality.core.schema.roles import is_scored
from epistemic_modality.core.schema.selection import chosen_items
from epistemic_modality.core.schema.settings import MAX_NEW_TOKENS, Settings
from epistemic_modality.core.statistics.scores import SCORES, Scored
from epistemic_modality.core.store.descriptions import from_description, to_description
from epistemic_modality.core.store.folder import DEFAULT
from epistemic_modality.core.verdicts.facts import has_verdicts
from epistemic_modality.core.verdicts.verdict import counts_for_verdict
from epistemic_modality.dataset_builder.on_demand import folder_with
from epistemic_modality.eval.api.errors import RequestFailed
from epistemic_modality.eval.grading.one_reply import experiment_of
from epistemic_modality.eval.grading.rows import grade
from epistemic_modality.eval.inspect_logs.outputs import answer_in, token_limit
from epistemic_modality.eval.inspect_logs.reader import CONFIG_KEY

log = logging.getLogger("epistemic_modality")


def _keyed(config: str, dataset: str | None = None, limit: int | None = None) -> Task:
    """`dataset` and `limit` are the flags of `run`. Fillers and checks count in no score, and are not asked."""
    require_range("limit", coerce("limit", limit, int | None), 1, 10**9)
    config, dataset = str(config), str(dataset or os.environ.get(DATASET_VARIABLE, DEFAULT))
    with chdir(_working_directory(dataset)):
        folder = folder_with(dataset, [config])
        item_set = folder.manifest().items[config]
        items = folder.read(item_set.path).to_pylist()
    experiment = item_set.experiment
    if not experiment.required_task.keyed:
        raise UserError(f"{config} has no right answers, so Inspect can't score it. Use `epistemic-modality run`.")
    settings = Settings(model="", method=GENERATE.name, item_digest=item_set.digest)
    samples = [
        Sample(id=item["id"], input=item["prompt"], target=item["answer"], metadata=item)
        for item in chosen_items(experiment, items, settings, (), limit)
        if is_scored(experiment, item)
    ]
    return Task(
        dataset=MemoryDataset(samples, name=config),
        solver=greedy_reply(),
        scorer=epistemic_reader(to_description(experiment)),
        metrics=[epistemic_scores(experiment.unit, experiment.joint, experiment.joint_size, has_verdicts(experiment))],
        config=GenerateConfig(temperature=0, max_tokens=MAX_NEW_TOKENS),
        display_name=config,
        version=item_set.digest,
        metadata={CONFIG_KEY: config},
    )


# Inspect finds a file's tasks by their decorators. This one has none, so it runs only when it is named.
keyed = task(name="keyed")(_keyed)


@task
def words(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("words", dataset, limit)


@task
def words_de(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("words_de", dataset, limit)


@task
def words_zh(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("words_zh", dataset, limit)


@task
def exp1(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("exp1", dataset, limit)


@task
def exp1_de(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("exp1_de", dataset, limit)


@task
def exp1_zh(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("exp1_zh", dataset, limit)


@task
def exp1_controlled(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("exp1_controlled", dataset, limit)


@task
def exp2(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("exp2", dataset, limit)


@task
def exp2_controlled(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("exp2_controlled", dataset, limit)


@task
def exp2_fresh(dataset: str | None = None, limit: int | None = None) -> Task:
    return _keyed("exp2_fresh", dataset, limit)


def _working_directory(dataset: str) -> Path:
    """The user's, which Inspect leaves for this file's own folder while it makes a task."""
    if Path(dataset).is_absolute() or Path.cwd() != Path(__file__).parent.resolve():
        return Path.cwd()
    # Inspect has no public record of the directory that it left, but its loader holds it in this variable.
    for caller in inspect.stack(0):
        if left := caller.frame.f_locals.get("root_dir"):
            return left
    raise UserError(f"This version of Inspect hides the working directory. Set {DATASET_VARIABLE} to a full path.")


@solver
def greedy_reply() -> Solver:
    """The provider `hf` always samples, and fails at temperature 0. Sampling the likeliest token alone is greedy."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if state.model.api != "hf" or get_model().config.temperature:
            return await generate(state)
        state = await generate(state, temperature=1, top_k=1)
        own = (state.output.metadata or {}).get("hf_model_config", {}).get("generation_config", {}).get("values", {})
        if own.get("repetition_penalty", 1) != 1:
            _warn_of_penalty(str(state.model))
        return state

    return solve


@cache
def _warn_of_penalty(model: str) -> None:
    log.warning("%s applies a repetition penalty, which `run` doesn't. Give -M generation_config=default.", model)


@scorer(metrics=[])
def epistemic_reader(description: dict[str, Any]) -> Scorer:
    """The log keeps the config's `description`, so `inspect score` needs no dataset folder."""
    experiment = from_description(description)

    async def score(state: TaskState, target: Target) -> Score:
        try:
            answer = answer_in(state.output, token_limit(transcript().events))
        except RequestFailed as reason:
            return Score.unscored(explanation=str(reason))
        row = grade(experiment, GENERATE, state.metadata, answer)
        return Score(
            value=CORRECT if row["correct"] else INCORRECT,
            answer=row["prediction"],
            metadata={"status": row["status"], "sample": state.epoch - 1},
        )

    return score


@metric(scores="unreduced")
def epistemic_scores(unit: str, joint: Sequence[str], joint_size: int, by_word: bool) -> Metric:
    """The scores of a run with their 95% intervals. These and `stderr` take each `unit` as independent."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:
            return {}
        rows = [_result_row(one) for one in scores]
        answers = pd.DataFrame(rows)
        experiment = replace(experiment_of(rows[0]), unit=unit, joint=tuple(joint), joint_size=joint_size)
        table = Scored.of(answers, experiment).table().iloc[0]
        standard_error = cast(MetricProtocol, stderr(cluster=unit))
        values = {"accuracy": table["accuracy"]}
        if pd.notna(table["accuracy_low"]):
            values["stderr"] = standard_error(scores)
        values |= {score + end: table[score + end] for score in SCORES for end in ("", "_low", "_high")}
        values |= {name: table[name] for name in ("unparsed", "refused", "read_accuracy")}
        values["truncated"] = (answers["status"] == "truncated").mean()
        if by_word:
            tested = answers[counts_for_verdict(answers)].groupby("word", sort=False)["correct"].mean()
            values |= {f"{word}_accuracy": accuracy for word, accuracy in tested.items()}
        return {name: float(value) for name, value in values.items() if pd.notna(value)}

    return compute


def _result_row(one: SampleScore) -> dict[str, Any]:
    return (one.sample_metadata or {}) | (one.score.metadata or {}) | {"correct": one.score.value == CORRECT}
