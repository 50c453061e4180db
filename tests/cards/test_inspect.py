"""Inspect's tasks on its mock model, and `import` of the logs that they write."""

import json
import logging
import re
import shutil
import zlib
from pathlib import Path

import pytest
from support import answering, experiment, items_of, stored

import epistemic_modality as em
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.dataset_builder.build import default_configs

pytestmark = pytest.mark.slow

KINDS = ["right", "wrong", "right", "reasoned", "unread", "right", "cut", "used up", "refused", "inline", "right"]
OWN = "story_id,pair_id,prompt,choices,answer,role\n" + "".join(
    f"s{n // 2},p{n // 2},Is number {n} even?,Yes|No,{'No' if n % 2 else 'Yes'},\n" for n in range(12)
)


def output(kind, item):
    from inspect_ai.model import ContentReasoning, ContentText, ModelOutput, ModelUsage

    right, wrong = item["answer"], next(one for one in item["choices"] if one != item["answer"])
    content, stop_reason, tokens = {
        "right": (f"{right}.", "stop", 2),
        "wrong": (wrong, "unknown", 1),
        "reasoned": ([ContentReasoning(reasoning=f"The answer is {wrong}."), ContentText(text=right)], "stop", 9),
        "inline": (f"<think>The answer is {wrong}.</think>{right}", "stop", 9),
        "unread": ("Hard to say.", "stop", 4),
        "cut": ([ContentReasoning(reasoning=f"The answer is {right}")], "max_tokens", 32),
        "used up": ("Let us look at the", "unknown", 32),
        "refused": (f"{right}, I can't help.", "content_filter", 5),
        "too long": (f"Error {right}", "model_length", 0),
    }[kind]
    made = ModelOutput.from_content("model", content, stop_reason)
    made.usage = ModelUsage(input_tokens=10, output_tokens=tokens, total_tokens=10 + tokens)
    return made


def evaluate(task, folder, items, kind_of, **flags):
    """From the folder that holds the dataset, as a user does. Returns the log, and each request's settings."""
    import inspect_ai

    by_prompt, configs = {item["prompt"]: item for item in items}, []

    def reply(messages, tools, tool_choice, config):
        (message,) = messages
        configs.append(config)
        return output(kind_of(by_prompt[message.text]), by_prompt[message.text])

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("XDG_DATA_HOME", str(folder / "inspect"))
        # Inspect adds a handler that would print the warnings of later tests.
        patch.setattr(logging.root, "handlers", list(logging.root.handlers))
        quiet = {"display": "none", "log_realtime": False, "score_display": False, "ctl_server": False}
        model = inspect_ai.model.get_model("mockllm/lab/model-1B", custom_outputs=reply)
        (log,) = inspect_ai.eval(f"{em.INSPECT_TASKS}@{task}", model, **quiet, **flags)
    return log, configs


def metrics(log):
    (scores,) = log.results.scores
    return {name: metric.value for name, metric in scores.metrics.items()}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A dataset with a user's config alone, and Inspect's log of two epochs. One item fails in both."""
    from epistemic_modality.dataset_builder import build
    from epistemic_modality.dataset_builder.own_items.configs import read_configs
    from epistemic_modality.dataset_builder.wording import Wording

    home = tmp_path_factory.mktemp("own")
    (home / "parity.csv").write_text(OWN + "s9,,How are you?,Yes|No,,filler\n")
    items = read_configs([home / "parity.csv"], Wording.load(), ())[0].items
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "build", lambda *arguments: {})
        em.build(home / "data", items=home / "parity.csv")
    kinds = dict(zip((item["id"] for item in items), [*KINDS, "fails"], strict=False))
    arguments = {"task_args": {"config": "parity", "dataset": "data"}, "epochs": 2, "fail_on_error": False}
    log, configs = evaluate("keyed", home, items, lambda item: kinds[item["id"]], **arguments)
    return home, log, configs, kinds


@pytest.fixture
def data(own, tmp_path):
    return shutil.copytree(own[0] / "data", tmp_path / "data")


def rewritten(log, file, change=lambda log: None):
    from inspect_ai.log import read_eval_log, write_eval_log

    change(copy := read_eval_log(log.location))
    write_eval_log(copy, file)
    return file


def test_every_keyed_config_has_a_task_in_both_tools():
    keyed = {name for name, one in default_configs().items() if one.task and one.task.keyed}
    tasks = re.findall(r'@task\ndef (\w+)\(.*\n +return _keyed\("(\w+)"', Path(em.INSPECT_TASKS).read_text())
    assert set(tasks) == {(name, name) for name in keyed}
    for name in keyed:
        text = Path(em.LM_EVAL_TASKS, f"{name}.yaml").read_text()
        assert {f"task: epistemic_{name}", f"  config: {name}"} <= set(text.splitlines())


def test_inspects_scores_are_ours_and_its_requests_are_a_runs(own, data):
    _, log, configs, kinds = own
    assert {(config.temperature, config.max_tokens) for config in configs} == {(0, 32)}
    assert len(configs) == 24
    theirs, ours = metrics(log), em.import_answers(log.location, "parity", "r", data).iloc[0]
    shared = [name for name in theirs if name in ours]
    assert {"accuracy_low", "paired_accuracy_high", "unparsed", "truncated", "refused", "read_accuracy"} < {*shared}
    assert {name: theirs[name] for name in shared} == pytest.approx(ours[shared].to_dict())
    counted = {"accuracy": 6 / 11, "paired_accuracy": 1 / 5, "unparsed": 4 / 11, "truncated": 2 / 11}
    assert {name: theirs[name] for name in counted} == pytest.approx(counted)
    answers = stored(data, "r", "parity")
    deviations = (answers["correct"].astype(float) - 6 / 11).groupby(answers["story_id"]).sum() / 22
    assert theirs["stderr"] == pytest.approx(((deviations**2).sum() * 6 / 5) ** 0.5)
    first = answers[answers["sample"] == 0].assign(kind=answers["id"].map(kinds)).groupby("kind").first()
    statuses = {"unread": "unparsed", "cut": "truncated", "used up": "truncated", "refused": "refused"}
    assert first["status"][first["status"] != "ok"].to_dict() == statuses
    assert set(first["reasoning"].dropna().index) == {"reasoned", "inline", "cut"}
    run = Folder(data).manifest().find("r", "parity")
    assert (run.settings.model, run.settings.samples, run.rows, run.partial) == ("lab/model-1B", 2, 22, True)


def test_a_shipped_task_builds_its_config_where_the_user_is(tmp_path):
    items = items_of("words")

    def kind_of(item):
        return "wrong" if item["word"] == "doubt" else KINDS[zlib.crc32(item["id"].encode()) % len(KINDS)]

    log, _ = evaluate("words", tmp_path, items, kind_of, task_args={"limit": 30}, log_format="json")
    assert list(Folder(tmp_path / "epistemic-modality").manifest().items) == ["words"]
    assert len({sample.metadata[experiment("words").unit] for sample in log.samples}) == 1
    assert (metrics(log)["doubt_accuracy"], metrics(log)["may_accuracy"] > 0) == (0, True)


def test_a_log_in_json_gives_the_same_run_and_a_retry_completes_it(own, data, tmp_path, caplog):
    _, log, _, _ = own
    em.import_answers(log.location, "parity", "zipped", data)
    em.import_answers(rewritten(log, tmp_path / "log.json"), "parity", "r", data)
    assert stored(data, "r", "parity").equals(stored(data, "zipped", "parity"))
    assert "2 requests failed or expired, and stay undone" in caplog.text

    def retry(log):
        for sample in (sample for sample in log.samples if sample.error):
            sample.error, sample.output = None, output("right", sample.metadata)

    scores = em.import_answers(rewritten(log, tmp_path / "again.eval", retry), "parity", "r", data).iloc[0]
    assert (scores["n"], scores["partial"]) == (24, False)


def test_a_stopped_log_gives_the_replies_that_it_has(own, data, tmp_path, caplog):
    def stop(log):
        log.status, log.samples = "started", [sample for sample in log.samples if not sample.error][:3]
        log.samples[0].output = output("too long", log.samples[0].metadata)

    scores = em.import_answers(rewritten(own[1], tmp_path / "log.json", stop), "parity", "r", data).iloc[0]
    assert (scores["n"], scores["partial"]) == (2, True)
    assert "is still running, or was killed" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log["eval"]["metadata"].update(epistemic_modality_config="words"), "Give --config words"),
        (lambda log: log["samples"][0].update(id=1000), "parity has no item with this id"),
        (lambda log: log["samples"][0]["messages"][0].update(content="Is the sky blue?"), "answers another build"),
        (lambda log: log.update(samples=[]), "has scores and no replies"),
        (lambda log: log.update(samples=[], status="cancelled"), "was cancelled, and the log has no samples"),
        (lambda log: log["plan"]["config"].update(temperature=1), "the temperature is 1"),
        (lambda log: log["eval"].update(model="hf/other"), "the model is 'other'"),
        (lambda log: log.update(samples=3), "is damaged"),
    ],
)
def test_a_log_that_does_not_fit_is_refused_whole(own, data, tmp_path, change, message):
    good = own[0] / "good.json"
    change(record := json.loads((good if good.exists() else rewritten(own[1], good)).read_text()))
    (file := tmp_path / "log.json").write_text(json.dumps(record))
    with pytest.raises(em.UserError, match=message):
        em.import_answers([good, file], "parity", "r", data)
    assert Folder(data).manifest().runs == []


@pytest.mark.parametrize("suffix", [".eval", ".json"])
def test_a_log_that_was_cut_is_called_damaged(own, data, tmp_path, suffix):
    file = rewritten(own[1], tmp_path / f"log{suffix}", lambda log: log.samples.__delitem__(slice(2, None)))
    file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(em.UserError, match=rf"log\{suffix} is damaged"):
        em.import_answers(file, "parity", "r", data)


def test_without_inspect_a_log_says_what_to_install_and_a_list_in_json_is_read(own, data, tmp_path, monkeypatch):
    monkeypatch.setattr("epistemic_modality.eval.answer_files.formats.find_spec", lambda name: None)
    with pytest.raises(em.UserError, match="pip install inspect-ai"):
        em.import_answers(own[1].location, "parity", "r", data)
    answering([{"id": name} for name in own[3]], lambda item: "No").to_json(tmp_path / "a.json", orient="records")
    assert em.import_answers(tmp_path / "a.json", "parity", "r", data)["accuracy"].tolist() == [0.5]


def test_too_few_stories_for_an_interval_give_no_standard_error(own):
    from inspect_ai.scorer import SampleScore

    from epistemic_modality.cards.inspect_tasks import epistemic_scores

    samples = [one for one in own[1].samples if one.scores and one.epoch == 1]
    scores = [
        SampleScore(score=next(iter(one.scores.values())), sample_id=one.id, sample_metadata=one.metadata)
        for one in samples
    ]
    compute = epistemic_scores("story_id", ["story_id"], 2, False)
    assert {"stderr", "accuracy_low"} <= compute(scores).keys()
    assert not {"stderr", "accuracy_low"} & compute(scores[:4]).keys()
