"""A user's design in the report: its factors, its cells, its scale, and the people who failed its checks."""

import html
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from oracle import simulated_designs
from pytest import approx
from support import experiment, stored

import epistemic_modality as em
from epistemic_modality.analysis.render import files
from epistemic_modality.analysis.studies.designs.design import Design
from epistemic_modality.core.schema.columns import Column

RATED = simulated_designs.study("crossover")
ITEMS = RATED.drop_duplicates("id").sort_values("id")[["id", "story_id", "clue", "modal"]].assign(prompt=RATED["id"])
# By config: its columns, a check's answer, a wrong one, and people's answers.
CONFIGS = {
    "rated": ({"scale": "1 to 7"}, "2", "7", RATED["rating"]),
    "signed": ({"scale": "-3 to 3"}, "2", "3", RATED["rating"] - 4),
    "keyed": (
        {"choices": "yes|no", "answer": "yes"},
        "yes",
        "no",
        RATED["rating"].gt(4).map({True: "yes", False: "no"}),
    ),
    "chosen": ({"choices": "a|b|c"}, "a", "b", RATED["rating"].map(dict(enumerate("-aabbbcc")))),
}


@pytest.fixture(scope="module")
def study(built, tmp_path_factory):
    """Sixteen people who pass the check and one who doesn't, a model, and a run in which everyone fails."""
    root = tmp_path_factory.mktemp("designs")
    dataset = shutil.copytree(built, root / "dataset")
    for config, (columns, right, _, _) in CONFIGS.items():
        others = pd.DataFrame({"id": ["filler", "check"], "prompt": ["F", "C"], "role": ["filler", "check"]})
        others = others.assign(**columns | {"answer": [None, right]})
        pd.concat([ITEMS.assign(**columns), others]).to_csv(root / f"{config}.csv", index=False)
    em.build(dataset, items=sorted(root.glob("*.csv")))
    for config, (_, right, wrong, responses) in CONFIGS.items():
        answers = RATED[["participant", "id"]].assign(response=responses.astype(str))
        people = answers.drop_duplicates("participant")
        people = pd.concat([answers, people.assign(id="filler"), people.assign(id="check", response=right)])
        careless = people.query("participant == 'P0'").assign(participant="Zed", response=wrong)
        em.import_answers(pd.concat([people, careless]), config, "people", dataset)
        if config == "rated":
            model = pd.concat([answers.drop_duplicates("id"), careless.tail(2)]).drop(columns="participant")
            em.import_answers(model, config, "net", dataset)
        if config == "keyed":
            em.import_answers(careless, config, "careless", dataset)
    return dataset


@pytest.fixture(scope="module")
def report(study):
    charts = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files.Figures, "draw", lambda _, plot: charts.update({plot.name: plot.chart}))
        page = em.analyze(dataset=study, out=study.parent / "report")
    sections = dict(re.findall(r'<section class="view" id="(.*?)">(.*?)</section>', page.read_text(), re.DOTALL))

    def table(name, config, run="people"):
        return pd.read_csv(page.parent / "tables" / f"{name}.csv").query(f"config == '{config}' and run == '{run}'")

    return {key: html.unescape(text) for key, text in sections.items()}, table, charts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "measure", "values"),
    [
        ("rated", "Mean rating (1 to 7)", RATED["rating"]),
        ("signed", "Mean rating (-3 to 3)", RATED["rating"] - 4),
        ("keyed", "Accuracy", RATED["rating"] > 4),
        ("chosen", "Share of “c”", RATED["rating"] > 5),
    ],
)
def test_a_crossover_is_found_in_the_cells_of_those_who_passed(report, config, measure, values):
    sections, table, _ = report
    cells = table("cells", config).query("measure == @measure").set_index(["clue", "modal"])
    assert cells["mean"].to_dict() == approx(values.groupby([RATED["clue"], RATED["modal"]]).mean().to_dict())
    assert (cells["mean_low"] <= cells["mean"]).all()
    assert (cells["mean"] < cells["mean_high"]).all()
    p = table("effects", config).query("measure == @measure").set_index("term")["p"]
    assert (p.idxmin(), p.min() < 0.01) == ("clue × modal", True)
    assert f"{config.title()}, people (16 participants): “clue” and “modal” interact" in sections["overview"]
    assert f"1 of 17 participants failed a check of “{config.title()}”: participant 17." in sections[f"on-{config}"]
    assert table("checks", config).query("excluded")["participant"].tolist() == [17]


@pytest.mark.slow
def test_a_model_is_tested_over_stories_and_stays_though_it_failed(report):
    _, table, _ = report
    interaction = table("effects", "rated", "net").set_index("term").loc["clue × modal"]
    assert (interaction["test"], interaction["df2"], interaction["p"] < 0.01) == ("over stories", approx(15), True)
    assert table("checks", "rated", "net")[["failed", "excluded"]].to_numpy().tolist() == [[1, False]]


@pytest.mark.slow
def test_every_text_and_axis_follows_the_scale(report):
    sections, table, charts = report
    assert not re.search("0 to 100|Zed", "".join(sections.values()))
    assert "Mean rating (1 to 7), 95% interval" in sections["overview"]
    axes = [charts["rated_cells"].y, charts["rated_by_clue"].axis, charts["rated_against_participants"].x]
    assert [(axis.low, axis.high, axis.whole_numbers) for axis in axes] == [(1, 7, True)] * 3
    assert (table("ratings", "signed")["mean_low"] < 0).any()
    seen, told = charts["rated_cells"].groups[1][1][0].layers
    assert [*seen.y, *told.y] == approx(table("cells", "rated")["mean"].tolist())


@pytest.mark.slow
def test_the_record_agrees_with_the_report_and_a_run_of_failures_has_a_note(study, report):
    sections, table, _ = report
    recorded = em.list_runs(study).query("run == 'people'").set_index("config")
    assert recorded["mean_rating"]["rated"] == approx(table("overview", "rated")["score"].item())
    assert recorded["accuracy"]["keyed"] == approx(table("overview", "keyed")["score"].item())
    assert len(stored(study, "people", "rated")) == 17 * 18
    assert "In careless, 1 of 1 participant failed a check" in sections["runs"]
    assert table("accuracy", "keyed", "careless").empty


def factors_of(items):
    names = tuple(items.columns.drop("story_id").sort_values())
    base = experiment("exp1")
    columns = (*base.columns, *(Column(name, "") for name in names))
    return Design.of(replace(base, columns=columns, factors=names), items).factors


def test_the_design_is_the_factors_that_are_crossed():
    items = ITEMS[["story_id", "clue", "modal"]]
    story = items["story_id"].str[1:].astype(int)
    assert factors_of(items.assign(a_cell=items["clue"] + items["modal"], same="x", list=story % 4)) == [
        "clue",
        "modal",
    ]
    assert factors_of(items.assign(author=story % 2, rare=story == 0)) == ["clue", "modal", "author"]
    assert factors_of(items.assign(item=story)[story < 6].drop(columns="clue")) == ["modal"]
    assert factors_of(items[story == 0]) == ["clue", "modal"]
    baseline = items.drop_duplicates("story_id").assign(clue="(blank)", modal="(blank)")
    assert factors_of(pd.concat([items, baseline], ignore_index=True)) == ["clue", "modal"]
