"""Respondents whose truth is known, through `import_answers` and the report, against a second derivation."""

import re
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import answering

from epistemic_modality import analyze, import_answers
from epistemic_modality.analysis.analyze import describe
from epistemic_modality.analysis.results import Options, load_results
from epistemic_modality.analysis.stats.effect_sizes import Estimate, Verdict, verdict_on
from epistemic_modality.analysis.studies import all_studies
from epistemic_modality.analysis.studies.even_if.raters import raters_of
from epistemic_modality.analysis.studies.projection.certainty import Certainty
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.core.store.publishing import declined
from epistemic_modality.dataset_builder.build import add_configs
from epistemic_modality.dataset_builder.sources import Sources

slow = pytest.mark.slow
IF, EVEN_IF = "conditionals", "conditionals_even_if"
CONFIGS = ("projection", IF, EVEN_IF, "evidence", "commitment_de")
SHOWN, OPPOSITE, ABSENT, CANNOT_TELL, NOT_RUN = (verdict.value for verdict in Verdict)
HEARD = {"bare": 90, "muss": 60, "wohl": 60, "vermutlich": 60}


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ((60, 50, 70), SHOWN),
        ((20, 2, 38), SHOWN),
        ((-20, -25, -15), OPPOSITE),
        ((0, 0, 0), ABSENT),
        ((5, 3, 7), ABSENT),
        ((-0.4, -0.6, -0.2), ABSENT),
        ((0, -31, 31), CANNOT_TELL),
        ((0, np.nan, np.nan), CANNOT_TELL),
    ],
)
def test_an_interval_that_holds_0_is_absence_only_if_it_ends_well_below_peoples(own, expected):
    assert verdict_on(Estimate(*own), Estimate(67, 60, 74)).value == expected
    assert verdict_on(Estimate(*own), Estimate(67, -1, 135)).value == CANNOT_TELL


@pytest.fixture(scope="module")
def folder(sources, tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("people") / "dataset")
    names = [name for config in (*CONFIGS, "commitment") for name in (config, f"{config}_human")]
    add_configs(names, Sources(sources), folder, audited=False)
    with folder.edit() as manifest:
        manifest.postponed = []
    return folder


@pytest.fixture(scope="module")
def built_rows(folder):
    return {name: folder.read(items.path).to_pandas() for name, items in folder.manifest().items.items()}


def probability(item):
    """Higher where A supports B, as people's is, so that raw means show an effect of relevance."""
    return Random(item["item_id"]).randint(0, 60) + 20 * (item["relation"] == "POS")


def rating(penalty=0, constant=None):
    """Rates a conditional at 20 more than its P(B|A), less this penalty if A is irrelevant."""

    def reply(item):
        if item["task"] == "conditional_probability":
            return str(probability(item))
        return str(constant or probability(item) + 20 - penalty * (item["relation"] == "IRR"))

    return reply


@pytest.fixture(scope="module")
def report(folder, built_rows, tmp_path_factory):
    items = {name: built_rows[name].to_dict("records") for name in CONFIGS}
    people = built_rows["projection_human"].groupby("item_id")["rating"].mean().round()
    clauses = list(dict.fromkeys(item["content"] for item in items["projection"]))

    def copy(item):
        return f"{people[item['id']]:g}"

    def by_clause(item):
        return str(5 * clauses.index(item["content"]))

    def store(config, name, reply, kept=lambda item: True):
        asked = [item for item in items[config] if item.get("style", "vanilla") == "vanilla" and kept(item)]
        import_answers(answering(asked, reply), config, name, folder.path)

    store("projection", "copies", copy)
    store("projection", "ignores", lambda item: "Hm." if item["id"] == "c20-think" else by_clause(item))
    store("projection", "reverses", lambda item: f"{100 - people[item['id']]:g}")
    store("projection", "few", copy, lambda item: item["content"] in clauses[:2])
    store("projection", "unread", lambda item: copy(item) if item["content"] in clauses[:8] else "Hm.")
    store("projection", "mute", lambda item: "Hm.")
    halves = {
        "copies": (rating(20), rating()),
        "ignores": (rating(20), rating(20)),
        "reverses": (rating(), rating(20)),
        "flat": (rating(), rating(constant=50)),
        "mute": (lambda item: "Hm.", lambda item: "Hm."),
    }
    for name, (plain, concessive) in halves.items():
        store(IF, name, plain)
        store(EVEN_IF, name, concessive)
    store(IF, "few", rating(20))
    store(EVEN_IF, "few", rating(), lambda item: item["scenario"] <= 3)
    store(IF, "only_if", rating(20))
    store(EVEN_IF, "only_even", rating())

    def chosen(form):
        return lambda item: item["choices"][list(item["meanings"]).index(form(item))]

    store("evidence", "copies", chosen(lambda item: "must" if item["evidence_kind"] == "inferential" else "bare"))
    store("evidence", "ignores", lambda item: "1")
    store("commitment_de", "copies", lambda item: str(HEARD[item["form"]]))
    store("commitment_de", "reverses", lambda item: str(100 - HEARD[item["form"]]))
    store("commitment_de", "few", lambda item: "50", lambda item: item["domain"] in ("rain", "dog"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epistemic_modality.analysis.render.files.Figures.draw", lambda *_: None)
        # The mixed models take seconds, and are no part of these studies.
        patch.setattr(
            "epistemic_modality.analysis.studies.conditionals.section._mixed_models", lambda *_: [pd.DataFrame()] * 3
        )
        return analyze(dataset=folder.path, out=tmp_path_factory.mktemp("report"))


def table(report, name, *index):
    return pd.read_csv(report.parent / "tables" / f"{name}.csv").set_index(list(index)).sort_index()


def verdicts(report, effect):
    return table(report, "people_effects", "effect", "respondent").loc[effect, "verdict"].to_dict()


@slow
def test_the_human_configs_have_the_studies_counts_and_means_and_nothing_of_a_person(built_rows):
    rated = built_rows["projection_human"]
    assert list(rated) == ["participant", "item_id", "verb", "content", "rating"]
    assert (len(rated), rated["participant"].nunique()) == (5320, 266)
    assert set(rated["item_id"]) == set(built_rows["projection"]["item_id"])
    means = rated.groupby("verb")["rating"].mean()[["know", "think", "be annoyed", "pretend"]]
    assert means.tolist() == pytest.approx([86.4, 19.5, 88.5, 15.3], abs=0.051)

    judged, with_if = built_rows[f"{EVEN_IF}_human"], built_rows[f"{IF}_human"]
    assert list(judged) == list(with_if)
    assert not set(judged["participant"]) & set(with_if["participant"])
    counts = judged.groupby("task")["participant"].agg(["size", "nunique"])
    assert counts.to_numpy().tolist() == [[1044, 87], [936, 78]]
    means = judged.pivot_table("rating", "task", "relation")[["POS", "NEG", "IRR"]]
    assert means.to_numpy().ravel() == pytest.approx([63.5, 35.0, 49.6, 62.0, 29.0, 48.9], abs=0.051)


@slow
def test_the_card_and_publish_give_each_configs_credit_and_terms(folder, caplog):
    terms = {
        "projection": ("Degen and Tonhauser (2022)", "no licence stated"),
        "projection_human": ("266 people", "no licence stated"),
        EVEN_IF: ("Orth, Mondorf and Plank", "no licence stated"),
        f"{EVEN_IF}_human": ("165 people by Skovgaard-Olsen", "CC BY-SA 4.0"),
    }
    assert declined(folder.manifest(), [], lambda config: config not in terms) == set(terms)
    card = (folder.path / "README.md").read_text()
    for config, expected in terms.items():
        (warning,) = (message for message in caplog.messages if f"`--without {config}`" in message)
        section = card.partition(f"### `{config}`")[2].partition("### `")[0]
        assert all(part in warning and part in section for part in expected)
    assert "sentences that we derived" in card


@slow
def test_the_items_differ_in_the_tested_expression_alone(built_rows):
    asked = built_rows["projection"]
    assert (len(asked), asked["prompt"].nunique()) == (400, 400)
    for content, own in asked.groupby("content"):
        (frame,) = {item["prompt"].replace(item["question"], "") for item in own.to_dict("records")}
        (subject,) = {question.split()[1] for question in own["question"]}
        speaker = re.search(r"(\w+) asks", frame)[1]
        assert len({speaker, subject, content.split()[0], "Chris"}) == 4
        assert own["question"].str.endswith(f" that {content}?").all()
    in_the_past = asked["question"].str.startswith("Did ")
    assert set(asked.loc[~in_the_past, "verb"]) == {"know", "think", "be annoyed", "be right"}

    plain, concessive = built_rows[IF], built_rows[EVEN_IF]
    assert concessive["statement"].str.fullmatch(r"Even if (?:(?!\bthen\b).)+, (?:(?!\bthen\b).)+\.").all()
    expected = plain["prompt"].str.replace(r"Statement: If (.*), then (.*)\Z", r"Statement: Even if \1, \2", regex=True)
    assert concessive["prompt"].tolist() == expected.tolist()
    assert ((concessive["prompt"] == plain["prompt"]) == (plain["task"] == "conditional_probability")).all()


@slow
def test_the_contrast_is_the_paired_t_interval_beside_peoples_on_the_same_clauses(report, built_rows):
    rated, found = built_rows["projection_human"], table(report, "projection_contrast", "respondent")
    by_item = rated.pivot_table("rating", "content", "verb").round()
    paired = stats.ttest_rel(by_item["know"], by_item["think"]).confidence_interval()
    assert found.loc["copies", ["contrast_low", "contrast_high"]].tolist() == pytest.approx(list(paired))

    def contrast(rows):
        return rows.query("verb == 'know'")["rating"].mean() - rows.query("verb == 'think'")["rating"].mean()

    assert found.loc["human", "contrast"] == pytest.approx(contrast(rated))
    assert found.loc["few", "people_contrast"] == pytest.approx(contrast(rated[rated["item_id"] < "c03"]))
    assert found.loc["ignores", ["clauses", "contrast"]].tolist() == [19, 0]
    assert np.isnan(found.loc["few", "contrast_low"])


@slow
def test_the_correlation_is_over_the_predicates_and_its_ceiling_is_peoples_reliability(report, built_rows):
    rated, found = built_rows["projection_human"], table(report, "projection_agreement", "respondent")
    people = rated.groupby("verb")["rating"].mean()
    copied = rated.pivot_table("rating", "content", "verb").round().mean()
    r = stats.pearsonr(copied, people).statistic
    assert found.loc[["copies", "reverses"], "pearson"].tolist() == pytest.approx([r, -r])
    assert found.loc["ignores", "note"] == "The answers do not vary."
    cells = rated.pivot(index="participant", columns="verb", values="rating")
    noise = cells.sub(cells.mean(axis=1), axis=0).var().mean() / len(cells)
    assert found.loc["human", "ceiling"] == pytest.approx(np.sqrt(1 - noise / people.var()), abs=3e-4)
    assert found.loc["few", "ceiling"] < found.loc["human", "ceiling"] - 0.005


@slow
def test_noise_that_ignores_the_verb_seldom_shows_a_contrast(built_rows):
    random, items = np.random.default_rng(0), built_rows["projection"].query("verb in ('know', 'think')")
    totals = Certainty.of(items.assign(rating=0.0)).totals
    sums = (random.uniform(0, 60, (1, 20, 1)) + random.uniform(0, 40, totals.sums.shape) for _ in range(200))
    found = [Certainty(replace(totals, sums=one * totals.counts)).contrast() for one in sums]
    assert 2 <= sum(one.low > 0 or one.high < 0 for one in found) <= 18


@slow
def test_peoples_interaction_is_that_of_their_rows(report, built_rows):
    found = table(report, f"{EVEN_IF}_interaction", "respondent", "task").loc["human"]
    for task in ("acceptability", "if_probability"):
        raw, adjusted = [], []
        for config in (IF, EVEN_IF):
            rows = built_rows[f"{config}_human"].query("task == @task and relation != 'NEG'")
            supports, given = rows["relation"] == "POS", rows["conditional_probability"]
            raw.append(rows.loc[supports, "rating"].mean() - rows.loc[~supports, "rating"].mean())
            hinges = [np.maximum(given - knot, 0) for knot in range(0, 100, 20)]
            adjusted.append(np.linalg.lstsq(np.column_stack([supports, given**0, *hinges]), rows["rating"])[0][0])
        assert found.loc[task, "raw_interaction"] == pytest.approx(raw[0] - raw[1])
        assert found.loc[task, "interaction"] == pytest.approx(adjusted[0] - adjusted[1])
    assert "People: Where A is irrelevant, acceptability is 23.0 with if and 49.6 with even if." in report.read_text()


@slow
def test_the_interaction_is_what_the_connective_changes_at_the_same_probability(report):
    found = table(report, f"{EVEN_IF}_interaction", "task", "respondent").loc["acceptability"]
    expected = {"copies": 20, "ignores": 0, "reverses": -20, "flat": 0, "few": 20}
    assert found["interaction"].drop("human").to_dict() == pytest.approx(expected, abs=1e-6)
    assert found.loc["flat", "raw_interaction_low"] > 10
    assert np.isnan(found.loc["few", "interaction_low"])
    assert found.loc["copies", "people_interaction"] == found.loc["human", "interaction"]
    assert found.loc["few", "people_interaction"] != found.loc["human", "interaction"]


@slow
def test_a_missing_half_is_named_with_what_to_do(report):
    page = report.read_text()
    assert f"Import the other half with `--config {IF} --name only_even`" in page
    assert f"Import the other half with `--config {EVEN_IF} --name only_if`" in page


@slow
def test_halves_are_paired_only_if_model_and_settings_are_the_same(report, folder):
    configs = {one.name: one for one in load_results(folder, Options(["copies"]), describe).configs}

    def run(config, name, **settings):
        (split,) = configs[config].splits
        settings = replace(split.run.settings, **{"method": "generate", "model": "m", "temperature": 1.0} | settings)
        return replace(split, run=replace(split.run, name=name, settings=settings))

    def obstacle(*with_if):
        return next(raters_of(replace(configs[EVEN_IF], splits=[run(EVEN_IF, "a")]), with_if)).obstacle

    assert obstacle(run(IF, "a")) == obstacle(run(IF, "b", samples=2), run(IF, "c", model="other")) == ""
    assert "differ in temperature" in obstacle(run(IF, "a", temperature=0.0))
    assert f"`--config {IF} --name a`" in obstacle(run(IF, "b", system="Be brief."))
    assert obstacle(run(IF, "b"), run(IF, "c")).startswith("b and c")


@slow
def test_the_view_gives_each_respondent_its_true_verdict(report):
    usual = {"human": SHOWN, "copies": SHOWN, "ignores": ABSENT, "reverses": OPPOSITE, "few": CANNOT_TELL}
    usual |= {"mute": CANNOT_TELL} | dict.fromkeys(["unread", "flat", "only_if", "only_even"], NOT_RUN)
    assert verdicts(report, "know_over_think") == usual | {"unread": CANNOT_TELL}
    assert verdicts(report, "even_if_interaction_acceptability") == usual | {"flat": ABSENT}
    assert verdicts(report, "even_if_interaction_if_probability") == usual | {"flat": ABSENT}
    with_penalty = dict.fromkeys(["ignores", "few", "only_if"], SHOWN)
    assert verdicts(report, "relevance") == usual | with_penalty | {"reverses": ABSENT, "flat": ABSENT}
    not_asked = {"mute": NOT_RUN, "ignores": NOT_RUN}
    assert verdicts(report, "commitment_de_listener_bare_over_muss") == usual | not_asked
    not_asked = dict.fromkeys(["mute", "reverses", "few"], NOT_RUN)
    assert verdicts(report, "evidence_must_for_inference") == usual | not_asked


@slow
def test_the_view_has_the_sizes_of_the_studies_own_tables_and_says_what_is_left(report):
    people = table(report, "people_effects", "respondent", "effect").loc["human"]
    assert (people["size_low"] > 0).all()
    own = {
        "relevance": table(report, "relevance_effect", "respondent").filter(regex="^relevance").loc["human"],
        "evidence_must_for_inference": 100
        * table(report, "evidence_must", "respondent").filter(like="diff").loc["human"],
    }
    for effect, sizes in own.items():
        assert people.loc[effect, ["size", "size_low", "size_high"]].tolist() == pytest.approx(sizes.tolist())
    page = report.read_text()
    assert "add `--config commitment` to a run" in page
    assert len(re.findall(r'<th scope="col" data-runs="\d+">', page)) == 9


@slow
def test_without_runs_the_view_has_peoples_effects_and_no_methods(report, folder):
    results = load_results(folder, Options(["copies"]), describe)
    results = replace(results, splits=[], configs=[replace(config, splits=[]) for config in results.configs])
    (study,) = (one for one in all_studies() if one.describe(folder.manifest().items["projection"].experiment))
    analysis = study.analyse(results, [config for config in results.configs if config.name == "projection"])
    views = [one.summarise(results, analysis) for one in all_studies()]
    (section,) = (section for view in views for section in view.sections if section.title == "People's effects")
    assert section.blocks[1].shown["people"].tolist() == [str(analysis.people_effects[0].people)]
    assert not any(one.statistics or one.headlines for one in (analysis, *views))
