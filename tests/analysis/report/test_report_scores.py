"""What the report says beside a score: people, chance, the best shortcut, and whether it can be trusted."""

import html
import re
from dataclasses import replace
from random import Random
from xml.etree import ElementTree

import pandas as pd
import pytest
from pytest import approx
from support import answering, items_of

from epistemic_modality import analyze, build, export, import_answers
from epistemic_modality.analysis.render import files
from epistemic_modality.analysis.render.blocks import Table
from epistemic_modality.analysis.render.charts.export import for_paper
from epistemic_modality.analysis.render.charts.vega import as_svg
from epistemic_modality.core.schema.settings import Settings
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.eval import splits

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """Gives a figure's texts. Only those asked for are drawn, since drawing is most of a report's time."""
    drawings = {}

    monkeypatch.setattr(files.Figures, "draw", lambda _, plot: drawings.update({plot.name: plot.chart}))
    return lambda name: " ".join(ElementTree.fromstring(as_svg(for_paper(drawings[name]))).itertext())


def reported(dataset, out):
    page = html.unescape(analyze(dataset=dataset, out=out).read_text())
    return page, lambda name: pd.read_csv(out / "tables" / f"{name}.csv")


def finding(page, start):
    return re.search(rf' class="finding">({re.escape(start)}.*)</p>', page)[1]


def store(dataset, name, config, items, answer, **settings):
    folder = Folder(dataset)
    item_set = folder.manifest().items[config]
    settings = Settings(**{"model": name, "method": "generate", "item_digest": item_set.digest} | settings)
    splits.store(folder, name, item_set, settings, [{"id": item["id"], "sample": 0} | answer(item) for item in items])


def wrong(item):
    return next(choice for choice in item["choices"] if choice != item["answer"])


def test_people_stand_beside_a_model_on_the_items_that_both_answered(dataset, tmp_path, figures):
    items, random = {item["id"]: item for item in items_of("exp1")}, Random(0)
    lists = pd.read_csv(*export(dataset=dataset, config="exp1", to="survey", out=tmp_path / "lists.csv", limit=180))
    lists["id"] = lists["prompt"].map({item["prompt"]: name for name, item in items.items()})
    answers = pd.DataFrame(
        {"participant": f"P{person}", "id": name, "correct": random.random() < 0.8 + person / 100}
        for person in range(14)
        for name in lists["id"][lists["list"] == person % 6 + 1]
    )
    answers["response"] = [
        items[row.id]["answer"] if row.correct else wrong(items[row.id]) for row in answers.itertuples()
    ]
    import_answers(answers, "exp1", "adults", dataset)
    asked = list(items.values())[90:300]
    import_answers(answering(asked, lambda item: item["choices"][0]), "exp1", "net", dataset)
    page, table = reported(dataset, tmp_path / "report")

    people = table("accuracy").set_index("run").loc["adults"]
    assert people[["accuracy", "participants"]].tolist() == approx([answers["correct"].mean(), 14])
    assert people[["paired_accuracy", "joint_accuracy"]].isna().all()
    shared = answers["correct"][answers["id"].isin(item["id"] for item in asked)].mean()
    beside = table("people").squeeze()
    assert beside[["items", "accuracy", "people_accuracy", "difference"]].tolist() == approx(
        [90, 0.5, shared, 0.5 - shared]
    )
    assert finding(page, "May or must: On the 90 items").endswith("so on these items it is below these people.")
    assert "pairs" not in finding(page, "adults (14 participants")
    assert "14 participants" in figures("exp1_scores")


def test_one_answer_throughout_is_below_chance_on_pairs_and_says_so(dataset, tmp_path):
    items = items_of("exp2_fresh")
    for name, count in {"always": 720, "few": 48}.items():
        import_answers(answering(items[:count], lambda item: "doubt"), "exp2_fresh", name, dataset)
    page, table = reported(dataset, tmp_path)
    assert "0.0% of pairs, below chance (11%). The usual cause is one answer throughout" in finding(page, "always")
    assert "the same answer to both items of 100% of pairs" in finding(page, "always")
    assert "0.0% of pairs, too few stories to compare with chance" in finding(page, "few")
    item_set = Folder(dataset).manifest().items["exp2_fresh"]
    assert table("accuracy")["best_shortcut"].tolist() == approx([item_set.audit[item_set.shortcut]] * 2)
    assert f"{item_set.audit[item_set.shortcut]:.1%} ({item_set.shortcut})" in finding(page, "always")


def test_a_reader_that_ignores_who_saw_what_fails_the_false_belief_items_alone(dataset, tmp_path):
    def ignoring_minds(item):
        """What an agent believes is taken to be where the thing is now, as the narrator knows it."""
        if not item["statement_type"].startswith("belief"):
            return item["answer"]
        now = next(
            other["target"]
            for other in items
            if (other["story_id"], other["statement_type"]) == (item["story_id"], "fact_current")
            if other["certainty"] == "not_low"
        )
        return "believe" if item["target"] == now else "doubt"

    items = items_of("exp2_fresh")[:240]
    import_answers(answering(items, ignoring_minds), "exp2_fresh", "r", dataset)
    page, table = reported(dataset, tmp_path)
    scores = table("false_belief").set_index("belief")
    assert scores["accuracy"].to_dict() == {"false belief": 0, "true belief": 1}
    assert scores["n"].sum() == 120
    assert re.search(r"got 0.0% .* of the false-belief items right", page)


def test_pair_ordering_sees_through_a_word_bias(dataset, tmp_path):
    items = [item for item in items_of("exp1") if item["qa_format"] == "direct_slot"][:80]
    stories = list(dict.fromkeys(item["story_id"] for item in items))

    def biased(item):
        """Always may, but less so where must is right, except in every fifth story."""
        pull = (item["condition"] == "necessity") != (stories.index(item["story_id"]) % 5 == 0)
        return {"response": item["choices"][0], "choice_logprobs": [-1.0, -5.0 + pull]}

    store(dataset, "scored", "exp1", items, biased, method="sentence")
    import_answers(answering(items, lambda item: item["answer"]), "exp1", "written", dataset)
    top_only = {"response": "may", "choice_logprobs": [-0.1, None]}
    store(dataset, "served", "exp1", items[:4], lambda item: top_only, method="choice")
    page, table = reported(dataset, tmp_path)
    scores = table("accuracy").set_index("run")
    assert scores.loc["scored", ["accuracy", "pair_ordering", "pair_ordering_chance"]].tolist() == [0.5, 0.8, 0.5]
    assert scores.loc["scored", ["pair_ordering_low", "pair_ordering_high"]].tolist() == approx([0.64, 0.91], abs=0.01)
    assert scores.loc[["written", "served"], "pair_ordering"].isna().all()
    assert table("calibration")["run"].tolist() == ["scored"]
    assert "outside its top tokens" in page
    assert "order 80.0% of pairs rightly, above chance (50%)" in finding(page, "scored")


def test_reasoning_refusals_and_unread_replies_are_shown(dataset, tmp_path, figures):
    items, thought = items_of("exp1")[:60], "First, <b>this</b>. " + "Hmm. " * 1000 + "Last, that."

    def thinking(item):
        kinds = [{"refused": True}, {"cut_off": True}, {"response": wrong(item)}, *[{"response": item["answer"]}] * 2]
        return {"response": "", "reasoning": thought} | kinds[items.index(item) % 5]

    store(dataset, "direct", "exp1", items, lambda item: {"response": item["answer"]}, model="net", thinking="off")
    store(dataset, "reasoned", "exp1", items, thinking, model="net", thinking="on")
    with Folder(dataset).edit() as manifest:
        manifest.add(replace(manifest.find("direct", "exp1"), reader=1))
    page, table = reported(dataset, tmp_path)

    scores = table("accuracy")[["unparsed", "refused", "largely_unread"]]
    assert scores.to_numpy().tolist() == [[0, 0, False], [0.4, 0.2, True]]
    assert "20.0% were cut off and 20.0% were refused" in finding(
        page, "net (reasoned) (partial, largely unread) got 40.0%"
    )
    assert all("unread" in figures(name) for name in ("exp1_scores", "exp1_by_condition"))
    compared = table("comparisons").iloc[0]
    assert compared[["first", "difference", "differs_in"]].tolist() == [
        "reasoned",
        approx(-0.6),
        "thinking on against off",
    ]
    assert re.search(
        r"different versions of the reader.*version 1 graded net \(direct\); version \d+ graded net \(reasoned", page
    )
    replies = table("replies").set_index("run").loc["reasoned"]
    assert replies[["replies", "no_answer_found", "cut_off", "declined"]].tolist() == [60, 0, 12, 12]
    assert table("by_reasoning")[["reasoning", "score"]].to_numpy().tolist() == [["off", 1], ["on", 0.4]]
    assert table("reasoning_comparisons")["difference"][0] == approx(-0.6)
    assert "(reasoned) (partial, largely unread)" in figures("exp1_across_reasoning")
    assert "<b>this" not in (tmp_path / "report.html").read_text()


LEVELS = ("=1+1", "<i>$x$")
OWN = {
    "keyed": {"choices": "yes|no", "answer": "yes"},
    "open": {"choices": "yes|no"},
    "rated": {},
}


def test_users_configs_are_reported_by_their_own_factors_beside_their_people(dataset, tmp_path, figures):
    for config, columns in OWN.items():
        rows = {"id": range(12), "prompt": [f"Question {n}?" for n in range(12)], "run": LEVELS * 6}
        pd.DataFrame(rows | {"style": [*"abc"] * 4} | columns).to_csv(tmp_path / f"{config}.csv", index=False)
    build(dataset, items=sorted(tmp_path.glob("*.csv")))
    for config in OWN:
        first, second = ("80", "20") if config == "rated" else ("yes", "no")
        model = pd.DataFrame({"id": range(12), "response": [first, second] * 6})
        import_answers(model, config, "net", dataset)
        people = [model.assign(participant="Ann"), model.assign(participant="Bo", response=first)]
        import_answers(pd.concat(people), config, "adults", dataset)
    page, table = reported(dataset, tmp_path / "report")

    def by_run(name, column, query="run == run"):
        rows = table(name).query(f"run == 'net' and factor == 'run' and {query}")
        return dict(zip(rows["level"].str.removeprefix("'"), rows[column], strict=True))

    assert by_run("accuracy_by_factor", "accuracy") == dict(zip(LEVELS, (1, 0), strict=True))
    assert by_run("choices", "chosen", "option == 'no'") == dict(zip(LEVELS, (0, 1), strict=True))
    assert by_run("ratings", "mean") == dict(zip(LEVELS, (80, 20), strict=True))
    assert table("people")[["accuracy", "people_accuracy"]].squeeze().tolist() == [0.5, 0.75]
    assert table("people_choices")[["agreement", "people_agreement"]].squeeze().tolist() == [0.75, 0.5]
    assert table("people_ratings")[["mean", "people_mean", "gap", "pearson"]].squeeze().tolist() == approx(
        [50, 65, -15, 1]
    )
    assert all(LEVELS[1] in figures(f"{config}_by_run") for config in OWN)
    assert "<i>$x" not in (tmp_path / "report" / "report.html").read_text()
    assert "No table" not in page


def written(out, *names):
    tables = files.table_files([Table(name, "", "", pd.DataFrame({"n": [1]})) for name in names])
    files.write_files(out, tables | {files.PAGE: f"<html>{names}".encode()})
    return out / files.PAGE


@pytest.mark.parametrize("content", ["", '{"format": 1, "files": ["tables/o', "[]"])
def test_a_cut_list_of_files_does_no_harm(tmp_path, caplog, content):
    written(tmp_path, "old")
    (tmp_path / ".files.json").write_text(content)
    written(tmp_path, "new")
    assert ".files.json is damaged" in caplog.text
    written(tmp_path, "newer")
    assert {file.stem for file in (tmp_path / "tables").iterdir()} == {"accuracy", "anova", "old", "newer"}


def test_a_full_disk_leaves_whole_files_and_the_next_analysis_tidies_up(tmp_path, monkeypatch):
    page, write = written(tmp_path, "old").read_text(), type(tmp_path).write_bytes

    def filling(path, content):
        if b"<html" in content:
            write(path, content[:10])
            raise OSError("No space left on device")
        return write(path, content)

    with monkeypatch.context() as disk, pytest.raises(OSError, match="No space"):
        disk.setattr(type(tmp_path), "write_bytes", filling)
        written(tmp_path, "half")
    assert (tmp_path / "report.html").read_text() == page
    written(tmp_path, "new")
    assert {file.stem for file in (tmp_path / "tables").iterdir()} == {"accuracy", "anova", "new"}
