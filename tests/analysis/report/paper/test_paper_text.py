"""The methods say what the runs recorded, the references are those cited, and the main tables have the caveats."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from made_runs import made, results_of
from support import experiment, items_of

from epistemic_modality.analysis.render.blocks import File
from epistemic_modality.analysis.report.paper.methods import methods
from epistemic_modality.analysis.report.paper.section import paper_section
from epistemic_modality.analysis.studies import reference_files
from epistemic_modality.analysis.studies.epistemics import study as epistemics
from epistemic_modality.analysis.study import Analysis
from epistemic_modality.core.schema.names import run_name

SERVER = {"base_url": "http://gpu-7.internal/v1"}
SAMPLED = {"config": "conditionals", "samples": 5, "seed": 3, "temperature": 1.0, "top_p": 1.0}


def files(*splits):
    section = paper_section(results_of(*splits), Analysis(), reference_files())
    return {one.path: one.content for one in section.blocks if isinstance(one, File)}


def observed(**values):
    return {"record": {"observed": values, "styles": ["vanilla"]}}


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        (
            {"dtype": "bfloat16", "revision": "0123456789abcdef", "chat_template_digest": "x", "thinking": "off"},
            ["revision 0123456789ab", "up to 32 tokens were generated greedily", "in bfloat16", "reasoning was off"],
            ["server", "no chat template", "temperature"],
        ),
        (
            SAMPLED | {"top_k": 50, "repetition_penalty": 1.0} | observed(),
            ["5 times an item, with temperature 1, top-p 1, top-k 50 and seed 3", "no chat template"],
            ["penalty", "greedily"],
        ),
        (
            SAMPLED
            | SERVER
            | observed(temperature=None, seed=None, max_new_tokens=4128, thinking="on", served_model="n-2"),
            ["the server's own temperature, top-k and", "4,128 tokens", "reasoning was on", "answered as n-2"],
            ["temperature 1", "seed", "32 tokens", "gpu-7", "template"],
        ),
        (
            {"system": "Be\nbrief.", "shots": 4, "thinking": "200"} | observed(system_as="user"),
            ["“Be brief.”, at the start of the user's turn", "4 solved items", "a budget of 200 tokens"],
            [],
        ),
        ({"method": "import", "temperature": None}, ["imported, with no record"], ["greedily", "locally"]),
        ({"method": "import", "temperature": None} | observed(sent="{}", temperature=0), ["greedily", "batch API"], []),
        ({"method": "import", "record": {"participants": 24}}, ["24 participants", "Cameron"], ["The model"]),
        ({"method": "choice"}, ["the likeliest was taken"], ["generated", "Kauf"]),
        ({"method": "sentence"} | observed(model_kind="masked"), ["Kauf and Ivanova (2023)"], ["template"]),
        (
            {"stale": True, "unread": 10, "record": {"partial": True}},
            ["only 40 items of an earlier build", "25.0%"],
            [],
        ),
        ({"record": {"wording": "terse@1", "item_seed": 7}}, ["seed 7, in the wording terse"], ["only"]),
    ],
)
def test_the_methods_say_what_applied(settings, said, unsaid):
    text = files(made("net", **settings))["epistemic_modality_methods.txt"]
    assert [part for part in said if part not in text] + [part for part in unsaid if part in text] == [], text


def test_a_whole_run_in_some_styles_is_not_called_a_part_of_the_items():
    split = made("net", **SAMPLED | observed())
    results = results_of(split)
    results.manifest.items["conditionals"] = SimpleNamespace(rows=1296)
    assert "covered the 40 items of the style vanilla." in " ".join(methods(results, Analysis()))


def test_runs_that_were_asked_alike_share_a_sentence():
    text = files(made("a"), made("b"), made("c", shots=2))["epistemic_modality_methods.txt"]
    assert re.findall(r"For (.*?) on exp1", text) == ["the runs a and b", "the run c"]
    text = files(*(made(name) for name in "abcde"), made("f", shots=2))["epistemic_modality_methods.txt"]
    assert re.findall(r"For (.*?) on exp1, [^.]*?(2 solved|\.)", text) == [
        ("the run f", "2 solved"),
        ("all other runs", "."),
    ]


@pytest.mark.parametrize(
    ("config", "works"),
    [
        ("exp1", {"li"}),
        ("exp2", {"li", "le"}),
        ("exp2_fresh", {"li"}),
        ("conditionals", {"orth", "skovgaardolsen"}),
        ("conditionals_fresh", {"orth"}),
        ("evidence", {"degen"}),
        ("commitment", {"degen", "zonination"}),
    ],
)
def test_the_references_are_those_of_the_configs_that_were_run(config, works):
    written = files(made("net", config=config, **observed()))
    assert set(re.findall(r"@\w+\{([a-z]+)", written["epistemic_modality.bib"])) == works
    assert set(re.findall(r"\\cite\{([a-z]+)", written["epistemic_modality_methods.tex"])) == works


def paper_tables(*splits):
    results = results_of(*splits)
    return {one.name: one.table() for one in epistemics.analyse(results, results.configs).paper_tables if one.rows}


def rows_of(table):
    """The first number of each cell, by the model with its caveats."""
    return {model.title: [cell.split()[0].rstrip("*") for cell in cells] for model, *cells in table.shown.to_numpy()}


def test_the_main_table_has_a_row_for_each_model_with_its_caveats_above_the_baselines():
    tables = paper_tables(
        made(run_name("lab/Net-7B"), 1, model="lab/Net-7B"),
        made(run_name("lab/Net-7B", "4shot"), 0, model="lab/Net-7B", record={"partial": True}),
        made(run_name("a/Twin"), model="a/Twin", stale=True),
        made(run_name("b/Twin"), model="b/Twin"),
        made("mine", 1, unread=10),
    )
    rows = rows_of(table := tables["paper_scores_exp1"])
    assert list(table.shown) == ["Model", "Accuracy", "Paired accuracy", "Unread", "Accuracy if read"]
    assert list(rows)[2:4] == ["a/Twin (stale)", "b/Twin"]
    assert rows["Net-7B"] == ["100.0", "100.0", "0.0", "–"]
    assert rows["Net-7B (4-shot) (partial)"] == ["0.0", "0.0", "0.0", "–"]
    assert rows["mine (largely unread)"] == ["75.0", "75.0", "25.0", "100.0"]
    assert rows["Chance"] == ["50.0", "25.0", "–", "–"]
    assert rows["Qwen2.5-72B, published"] == ["95.3", "90.7", "–", "–"]
    assert all(f"{caveat}: " in table.latex for caveat in ("Partial", "Stale", "Largely unread"))
    assert len(table.frame) == len(table.shown)


def test_a_family_has_the_caveats_of_its_runs_and_is_kept_apart_from_a_run_of_its_name():
    items = pd.DataFrame(items_of("exp1")[:120]).query("story_type == 'base' and qa_format == 'direct_slot'")

    def answered(name, model, right_of_four, **record):
        """Right in so many of four samples, by condition."""
        answers = pd.concat(items.assign(sample=sample) for sample in range(4)).reset_index(drop=True)
        answers = answers.assign(status="ok", prediction="may")
        answers["correct"] = answers["sample"] < answers["condition"].map(right_of_four)
        split = made(name, model=model, record=record)
        return replace(split, run=replace(split.run, experiment=experiment("exp1")), answers=answers)

    tables = paper_tables(
        answered("Net", "lab/Net-7B", {"necessity": 1, "possibility": 2}),
        answered("large", "lab/Net-70B", {"necessity": 2, "possibility": 3}, partial=True),
    )
    # Each step from odds of 1:3 to 1:1 to 3:1 is log 3.
    assert rows_of(tables["paper_families_exp1"]) == {"Net (partial)": ["1.10", "−1.10", "0.00"]}
    assert rows_of(tables["paper_regression_exp1"]) == {
        "Net-7B (Net)": ["−1.10"],
        "Net-70B (large) (partial)": ["−1.10"],
    }
