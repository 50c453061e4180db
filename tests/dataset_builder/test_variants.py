"""Variants, translations and the template, in a release that has only `words`, `exp1` and `exp2_fresh`."""

import json
import pkgutil
import re
import shutil
import tomllib
import unicodedata
from types import SimpleNamespace

import pytest
import yaml
from folders import add_run, contents, cut, follow, rows_of
from support import items_of

import epistemic_modality as em
from epistemic_modality.core.languages import flattened, shipped_phrases
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.core.store.publishing import declined
from epistemic_modality.dataset_builder import experiments, item_sets, on_demand
from epistemic_modality.dataset_builder.coverage import keys_read
from epistemic_modality.dataset_builder.wording import Wording
from epistemic_modality.dataset_builder.wording_template import meanings, template

pytestmark = pytest.mark.slow

GERMAN = Wording.load("de")
# A language that does not ship, with only the keys of exp1.
SWISS = {
    key: value
    for key, value in {**GERMAN.changes, **shipped_phrases("de")}.items()
    if "words" not in key.split(".")[:2] and key in Wording.load().entries
} | {"language.code": "gsw", "language.name": "Swiss German"}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(one)}" for key, one in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def saved(path, entries):
    lines = (f"{key} = {as_toml(value)}" for key, value in entries.items() if value is not None)
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def small_release(patch):
    modules = [one for one in pkgutil.iter_modules(experiments.__path__) if one.name in ("words", "exp1", "exp2_fresh")]
    patch.setattr(experiments, "pkgutil", SimpleNamespace(iter_modules=lambda path: modules))
    patch.setattr(item_sets, "audit", lambda experiment, items: {})


@pytest.fixture(scope="module")
def template_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        small_release(patch)
        em.build(path := tmp_path_factory.mktemp("variants") / "dataset", seed=7, stories=2)
    return path


@pytest.fixture
def folder(template_folder, tmp_path, monkeypatch):
    small_release(monkeypatch)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(template_folder, tmp_path / "dataset")


@pytest.fixture
def swiss(tmp_path):
    return saved(tmp_path / "swiss.toml", SWISS)


def assert_same_stories(folder, variant):
    """The German names and the English ones must be each other's translations."""
    cities = dict(zip(*(one["vocabulary.city_travel.candidates"] for one in (Wording.load(), GERMAN)), strict=True))
    ours, theirs = (rows_of(folder, config).query("template == 'city_travel'") for config in ("exp1", variant))
    assert ours["id"].tolist() == theirs["id"].tolist()
    assert ours["target"].map(cities).tolist() == theirs["target"].tolist()


def test_a_default_build_has_four_variants_and_its_card_lists_their_languages(folder):
    manifest = Folder(folder).manifest()
    variants = {one.name: (one.original, one.language) for one in manifest.experiments() if one.variant}
    assert variants == {f"{config}_{code}": (config, code) for config in ("words", "exp1") for code in ("de", "zh")}
    assert_same_stories(folder, "exp1_de")
    assert set(rows_of(folder, "words_zh")["language"]) == {"zh"}
    _, metadata, text = (folder / "README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(metadata)["language"] == ["en", "de", "zh"]
    assert "| German | `de` | `words_de`, `exp1_de` |" in text
    assert re.search(r"translations and paraphrases are model-written,\s+and the checks .* are model-labelled", text)


@pytest.mark.parametrize(
    ("code", "negation", "open_origin", "modals"),
    [("de", r"nicht", "der beiden anderen", ("k", "m")), ("zh", "不[在是]", "另外两", ("可能", "一定"))],
)
def test_the_keys_of_translated_exp1_follow_from_the_prompts(code, negation, open_origin, modals):
    for item in items_of("exp1", wording=code):
        case = re.split("neuer Fall|新的情况", item["story"])[-1]
        is_imagined = re.search("Stell dir vor|设想一下", case)
        is_settled = open_origin not in case if is_imagined else len(re.findall(negation, case)) == 2
        assert item["options"][item["choices"].index(item["answer"])].startswith(modals[is_settled])
        assert item["target"] in item["statement"]
        assert code == "de" or not re.search("[ A-Za-z.,:?()]", item["prompt"])


def test_a_users_variant_changes_nothing_else_and_follows_its_original_through_later_builds(folder, swiss, caplog):
    add_run(folder, "earlier")
    before = Folder(folder).manifest()
    assert em.build(folder, variant=swiss) == {"exp1_swiss": 900}
    assert "Not exp2_fresh: it lacks 15 keys: `attitudes.*`, `exp2_fresh.*`, `vocabulary.household.*`." in caplog.text
    after = Folder(folder).manifest()
    assert (before.items.items() <= after.items.items(), after.is_stale(after.runs[0])) == (True, False)
    assert after.items["exp1_swiss"].experiment.answer_cue == shipped_phrases("de")["replies.cue"]
    assert_same_stories(folder, "exp1_swiss")

    cut(file := folder / after.items["exp1_swiss"].path)
    with pytest.raises(em.UserError, match=r"--variant swiss\.toml") as refusal:
        Folder(folder).read(file.relative_to(folder).as_posix())
    follow(refusal.value)
    assert Folder(folder).manifest() == after

    swiss.unlink()
    em.build(folder, seed=8, stories=2)
    assert Folder(folder).manifest().items["exp1"].digest != before.items["exp1"].digest
    assert_same_stories(folder, "exp1_swiss")


def test_a_wording_that_changes_the_original_parts_no_variant_from_it(folder, swiss, tmp_path, caplog):
    mine = saved(tmp_path / "mine.toml", {"vocabulary.city_travel.candidates": list("ABCDEF")})
    em.build(folder, variant=swiss)
    before = Folder(folder).manifest()
    with pytest.raises(em.UserError, match="your variant exp1_swiss with other stories"):
        em.build(folder, seed=7, stories=2, wording=mine)
    assert Folder(folder).manifest() == before
    shutil.rmtree(folder / "data" / "exp1_swiss")
    em.repair(folder)
    em.build(folder, seed=7, stories=2, wording=mine)
    assert Folder(folder).manifest().answerable() == ["words", "words_de", "words_zh", "exp1", "exp2_fresh"]
    assert "Dropped the variant exp1_de" in caplog.text
    with pytest.raises(em.UserError, match="Not exp1: the original's items come from the wording mine"):
        em.build(folder, variant=swiss)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"exp1.whodunnit.supposition": None}, "Not exp1: it lacks 1 key: `exp1.whodunnit.supposition`"),
        ({"exp1.next_case": "Here is a new case."}, "Not exp1: it lacks 1 key: `exp1.next_case`"),
        ({"replies.cue": None}, "Not exp1: it lacks 1 key: `replies.cue`"),
        (
            {"vocabulary.whodunnit.candidates": [*SWISS["vocabulary.whodunnit.candidates"][:-1], "lawyer"]},
            "Not exp1: it lacks 1 key: `vocabulary.whodunnit.candidates` (still has 'lawyer')",
        ),
        ({"exp1.whodunnit.scene": "{First}, {second} oder {third} {thing.was} es."}, "needs the form `was`"),
        ({"exp1.city_travel.scene": "Die Tour hat {first.a}, {second} und {third}."}, "needs the form `a`"),
        ({"vocabulary.people": ["Ueli"]}, "the original has 20 entries and this has 1"),
        ({"vocabulary.people": SWISS["vocabulary.people"][::-1]}, "'Tara' is entry 19 of the original"),
        ({"exp1.whodunnit.casts": [{"thing": "Uhr"}]}, "can have none of its own"),
        ({"language.code": None}, "must name its language"),
        ({"language.name": "<img src=x>"}, "`language.name`: it must be a name"),
        ({"language.same_as_english": ["words.nay"]}, "lists `words.nay`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_variant_is_refused_with_the_cause(folder, tmp_path, changes, message):
    before = contents(folder)
    with pytest.raises(em.UserError, match=re.escape(message)):
        em.build(folder, variant=saved(tmp_path / "swiss.toml", SWISS | changes))
    assert contents(folder) == before


def test_a_shipped_variant_can_be_dropped(folder):
    shutil.rmtree(folder / "data" / "exp1_zh")
    em.repair(folder)
    assert "exp1_zh" not in Folder(folder).manifest().items
    em.build(folder, variant="zh")
    assert len(rows_of(folder, "exp1_zh")) == len(rows_of(folder, "exp1"))


def test_a_translation_may_keep_a_key_that_it_lists_and_have_options_that_begin_alike(folder, tmp_path):
    changes = {"vocabulary.people": None, "language.same_as_english": ["vocabulary.people"]}
    changes["exp1.whodunnit.necessity"] = "kann nur"
    em.build(folder, variant=saved(tmp_path / "swiss.toml", SWISS | changes))
    assert "kann nur" in set(rows_of(folder, "exp1_swiss")["answer"])


def test_a_file_with_decomposed_accents_gives_the_same_wording(swiss):
    composed = Wording.load(swiss).label
    swiss.write_text(unicodedata.normalize("NFD", swiss.read_text(encoding="utf-8")), encoding="utf-8")
    assert Wording.load(swiss).label == composed


def test_an_english_variant_must_reword_every_item(folder, tmp_path):
    entries = {"language.code": "en", "exp2_fresh.line": "- {event}", "exp1.next_case": "Next."}
    assert list(em.build(folder, variant=saved(tmp_path / "terse.toml", entries))) == ["exp2_fresh_terse"]


def test_the_template_has_every_key_and_passes_for_no_translation(folder, tmp_path):
    em.build(wording_template=(file := tmp_path / "fr.toml"))
    written = dict(flattened(tomllib.loads(text := file.read_text())))
    assert written == {**Wording.load().entries, "format": 1, "language.code": "", "language.name": ""}
    with pytest.raises(em.UserError, match="may hold a translation"):
        em.build(wording_template=file)
    for code, message in (("", "`language.code`: it must be"), ("fr", "covers no config")):
        file.write_text(text.replace('code = ""', f'code = "{code}"').replace('name = ""', 'name = "French"'))
        for flag in ("variant", "wording"):
            with pytest.raises(em.UserError, match=message):
                em.build(folder, **{flag: file})


def test_every_key_has_a_meaning_which_the_template_shows():
    described = meanings()

    def is_described(key):
        table = key.rpartition(".")[0]
        return key in described or ("." in table and is_described(table))

    assert [key for key in Wording.load().entries if not is_described(key)] == []
    one_excluded = "# Rules out {first} for certain, and says nothing of the other two.\n# Placeholders: {first}.\n"
    assert f'{one_excluded}one_excluded = "The detective' in template()


@pytest.mark.parametrize(("config", "shared"), [("words", set()), ("exp1", {"lists", "question"})])
def test_a_config_needs_all_of_its_own_keys_though_a_build_draws_only_some(config, shared):
    needed = keys_read(experiments.generators()[config].items)
    own = {key for key in Wording.load().entries if key.startswith(f"{config}.")} - set(shipped_phrases("en"))
    assert own < needed
    assert {key.split(".")[0] for key in needed} == {config, "vocabulary", *shared}


@pytest.mark.parametrize("language", [{}, {"language.code": "de"}])
def test_a_partial_translation_does_not_replace_the_items(folder, tmp_path, language):
    file = saved(tmp_path / "mine.toml", {"exp1_controlled.counts.3": "drei", "lists.or": " oder "} | language)
    with pytest.raises(em.UserError, match="covers no config"):
        em.build(folder, wording=file)


def test_a_translation_that_names_no_language_replaces_only_the_configs_that_it_covers(folder, tmp_path):
    older = {key: value for key, value in SWISS.items() if not key.startswith(("language.", "replies."))}
    english = rows_of(folder, "exp2_fresh")["prompt"].tolist()
    em.build(folder, seed=7, stories=2, wording=(file := saved(tmp_path / "older.toml", older)))
    assert rows_of(folder, "exp1")["prompt"].str.contains("Antworte nur").all()
    assert rows_of(folder, "exp2_fresh")["prompt"].tolist() == english
    em.build(folder, train=1, wording=file)
    assert rows_of(folder, "exp2_fresh", "train")["prompt"].str.contains("Reply only").all()


def test_a_variant_has_the_train_stories_of_its_original(folder):
    em.build(folder, train=3, seed=1)
    shutil.rmtree(folder / "data" / "words_zh")
    with Folder(folder).edit() as manifest:
        del manifest.items["words_zh"]
    on_demand.folder_for_check(folder, "words_zh")
    for split in ("test", "train"):
        english = rows_of(folder, "words", split).set_index("id")["answer"] == "Yes"
        for code in ("de", "zh"):
            theirs = rows_of(folder, f"words_{code}", split).set_index("id")["answer"]
            assert len(theirs) > 0.8 * len(english)
            assert (theirs == Wording.load(code)["words.yes"]).equals(english[theirs.index])


def test_a_folder_of_release_2_gets_the_variants_of_the_configs_that_it_has(format_2, monkeypatch, caplog):
    small_release(monkeypatch)
    before = Folder(format_2).manifest().items
    with pytest.raises(em.UserError, match="Run `build --variant zh`, which adds it"):
        on_demand.folder_with(format_2, ["exp1_zh"])
    caplog.set_level("INFO", "epistemic_modality")
    assert em.build(format_2, variant="zh") == {"exp1_zh": 900}
    assert "Not words: the folder lacks the original." in caplog.text
    assert before.items() <= Folder(format_2).manifest().items.items()
    assert "words_zh" in on_demand.folder_for_check(format_2, "words_zh").manifest().items


def test_check_brings_the_original_of_a_variant_along(folder, tmp_path):
    assert on_demand.folder_for_check(tmp_path / "new", "words_de").manifest().answerable() == ["words", "words_de"]


def test_no_config_takes_the_name_of_another(folder, swiss, tmp_path):
    for name in ("exp1_swiss", "Exp1_de"):
        (tmp_path / f"{name}.csv").write_text("prompt\nHow good is it?\n")
    em.build(folder, items=tmp_path / "exp1_swiss.csv")
    with pytest.raises(em.UserError, match="another config named exp1_swiss"):
        em.build(folder, variant=swiss)
    with pytest.raises(em.UserError, match="has a config exp1_de"):
        em.build(folder, items=tmp_path / "Exp1_de.csv")
    with pytest.raises(em.UserError, match="de is one of ours"):
        em.build(folder, variant=shutil.copy(swiss, tmp_path / "de.toml"))
    with pytest.raises(em.UserError, match="exp1_results is a name that we use"):
        em.build(folder, variant=shutil.copy(swiss, tmp_path / "results.toml"))


def test_a_variant_travels_only_with_its_original(folder, swiss, tmp_path):
    same = shutil.copytree(folder, tmp_path / "same")
    em.build(other := tmp_path / "other", seed=8, stories=2)
    em.build(folder, variant=swiss)
    manifest = Folder(folder).manifest()
    assert "exp1_swiss" in manifest.additions_to(Folder(same).manifest().items)
    assert manifest.additions_to(Folder(other).manifest().items) == {}
    assert declined(manifest, ["exp1"], lambda config: True) == {"exp1", "exp1_de", "exp1_zh", "exp1_swiss"}
    add_run(folder, "r", config="exp1_swiss")
    with pytest.raises(em.UserError, match="other items for exp1,"):
        em.merge_runs(folder, other)
    assert em.merge_runs(folder, same) == ["r"]
    assert_same_stories(same, "exp1_swiss")
