"""`report.html` as a reader has it: the file itself, in headless Chromium."""

import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from oracle import simulated
from playwright.sync_api import expect, sync_playwright
from support import items_of, program, stored

from epistemic_modality import analyze, build, import_answers
from epistemic_modality.analysis.render import files
from epistemic_modality.analysis.report import item_browser
from epistemic_modality.cli import main
from epistemic_modality.core.schema.settings import Settings
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.eval import splits

pytestmark = pytest.mark.slow

MARKUP = '</script><img src=x onerror="document.title=1"><!--'
RATER = "<img src=x onerror=alert(1)> & it's"
FACTOR, LEVELS = "<u>a/b & c", ["<u>low", "__proto__", "low,&=#"]
LONG = "It begins here. " + "Hmm. " * 1000 + "It ends here."
TOO_LONG = "The start. " + "Well. " * 10_000 + "The end."


def store(dataset, name, items, answer, **settings):
    folder = Folder(dataset)
    item_set = folder.manifest().items["exp1"]
    settings = Settings(method="generate", item_digest=item_set.digest, **settings)
    rows = [{"id": item["id"], "sample": 0} | answer(place, item) for place, item in enumerate(items)]
    splits.store(folder, name, item_set, settings, rows)


def varied(place, item):
    wrong = next(choice for choice in item["choices"] if choice != item["answer"])
    kinds = [
        {"response": LONG},
        {"response": "Let me see", "cut_off": True},
        {"response": MARKUP},
        {"response": wrong, "reasoning": LONG},
        {"response": "", "refused": True},
        {"response": item["answer"], "reasoning": TOO_LONG},
        {"response": item["answer"]},
    ]
    return kinds[place % len(kinds)]


@pytest.fixture(scope="module")
def report(built, tmp_path_factory):
    root = tmp_path_factory.mktemp("browser")
    dataset, items = shutil.copytree(built, root / "data set"), items_of("exp1")
    own = {"id": range(6), "prompt": [f"{MARKUP} {n}?" for n in range(6)], FACTOR: LEVELS * 2}
    pd.DataFrame(own | {"choices": "yes|no", "answer": "yes"}).to_csv(root / "mine.csv", index=False)
    build(dataset, items=root / "mine.csv", sources=root, stories=2)
    store(dataset, "direct", items, lambda _, item: {"response": item["answer"]}, model=MARKUP, thinking="off")
    some = [item for place, item in enumerate(items) if place // 6 % 7 == 0]
    store(dataset, "reasoned", some, varied, model=MARKUP, thinking="on")
    import_answers(pd.DataFrame({"id": range(6), "response": ["yes", "no", MARKUP] * 2}), "mine", "net", dataset)
    simulated.ratings("balanced").to_csv(root / f"{RATER}.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(item_browser, "CHARACTERS", 20_000)
        return dataset, analyze(dataset=dataset, ratings=root / f"{RATER}.csv", out=root / "out")


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def visit(tab, report):
    """Loads the page anew. It must raise no error, and ask for nothing but itself."""
    troubles = []

    def troubled(event):
        if not getattr(event, "url", "").startswith(report[1].as_uri()):
            troubles.append(event)

    def logged(message):
        # Vega reports a fault in a chart only here.
        if message.type == "error":
            troubles.append(message.text)

    def load(address="", width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        # A reload would go back to where the page was scrolled before.
        tab.goto("about:blank")
        tab.goto(f"{report[1].as_uri()}#{address}")
        return settled(tab)

    for event in ("pageerror", "dialog", "request"):
        tab.on(event, troubled)
    tab.on("console", logged)
    yield load
    tab.remove_listener("console", logged)
    for event in ("pageerror", "dialog", "request"):
        tab.remove_listener(event, troubled)
    assert not troubles


def settled(page):
    page.wait_for_function("!document.querySelector('[aria-busy]')")
    return page


def matching(count):
    return re.compile(rf"^{count:,} of ")


def views(page):
    return page.eval_on_selector_all("nav a", "links => links.map(link => link.dataset.to)")


def show_all_of(page, view):
    page.evaluate("view => { location.hash = view }", view)
    expect(page.locator(f"[id='{view}']")).to_be_visible()
    page.evaluate("document.querySelectorAll('.view:not([hidden]) details').forEach(fold => fold.open = true)")
    page.wait_for_function("!document.querySelector('.view:not([hidden]) .chart:empty, [aria-busy]')")


def test_the_first_screen_gives_the_scores_and_marks_a_doubtful_score(visit):
    page = visit()
    expect(page.locator(".findings")).to_contain_text("(direct), the only complete run, has 100.0% accuracy")
    rows = page.locator(".glance tbody tr")
    expect(rows.nth(1).locator("td").first).to_contain_text(
        re.compile(rf"{37 / 132:.1%}.*partial largely unread", re.DOTALL)
    )
    expect(page.locator(".baselines")).to_contain_text("51.2 to 95.3%")
    expect(rows.nth(1)).to_be_in_viewport()


def test_every_figure_and_table_links_to_its_files_without_scripts(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report[1].as_uri())
    blocks = page.eval_on_selector_all(
        ".block[id]", "blocks => blocks.map(one => [one.id, [...one.querySelectorAll('.file')].map(link => link.href)])"
    )
    assert len(blocks) > 20
    for name, links in blocks:
        paths = [Path(unquote(link.removeprefix("file://"))) for link in links]
        assert all(path.stat().st_size for path in paths)
        assert [path.suffix for path in paths[:2]] == ([".pdf", ".png"] if "figure." in name else [".csv", ".tex"])
        assert paths[0].stem == name.removeprefix("figure.")
    with page.expect_download() as download:
        page.locator("#overview").get_by_text("CSV").click()
    assert (
        download.value.path().read_bytes()
        == (report[1].parent / "tables_as_shown" / "overview.overview.csv").read_bytes()
    )
    page.close()


def test_each_filter_counts_what_the_data_holds(visit, report):
    rows, page = stored(report[0], "reasoned", "exp1"), visit("items?config=exp1&run=reasoned")
    outcome = rows["status"].mask(rows["status"] == "ok", rows["correct"].map({True: "right", False: "wrong"}))
    columns = {f"f.{name}": rows[name] for name in ("condition", "story_type", "qa_format", "template")}
    for name, values in (columns | {"status": outcome}).items():
        offered = page.eval_on_selector_all(f"[name='{name}'] option", "all => all.map(one => [one.value, one.text])")
        counts = {value: int(re.search(r"\((\d+)\)$", text)[1]) for value, text in offered}
        assert counts.items() >= values.value_counts().to_dict().items()
    for name, values in {"f.qa_format": rows["qa_format"], "status": outcome}.items():
        for value, count in values.value_counts().items():
            page.select_option(f"[name='{name}']", value)
            expect(page.locator("#count")).to_have_text(matching(count))
        page.select_option(f"[name='{name}']", "")
    page.select_option("[name=status]", "failed")
    page.select_option("[name='f.qa_format']", "direct_slot")
    failed = rows[~rows["correct"] & (rows["qa_format"] == "direct_slot")]
    expect(page.locator("#count")).to_have_text(matching(len(failed)))
    page.fill("[name=text]", "let me SEE")
    expect(page.locator("#count")).to_have_text(matching((failed["response"] == "Let me see").sum()))


def test_back_restores_the_controls_and_the_list_together(visit, report):
    page = visit("items?config=exp1&run=direct")
    page.select_option("[name=run]", "reasoned")
    page.select_option("[name=status]", "refused")
    expect(page.locator("#count")).to_have_text(matching(19))
    page.goto("about:blank")
    for run, status, count in (("reasoned", "refused", 19), ("reasoned", "", 132), ("direct", "", 900)):
        page.go_back()
        expect(page.locator("#count")).to_have_text(matching(count))
        assert [page.input_value(f"[name={name}]") for name in ("run", "status")] == [run, status]


def test_replies_are_whole_or_say_what_is_missing(visit, report):
    rows, page = stored(report[0], "reasoned", "exp1"), visit("items?config=exp1&run=reasoned")

    def shown(place):
        return page.locator("article").nth(place).locator(".side")

    assert shown(0).first.locator("pre").all_text_contents() == [rows["prompt"][0], LONG]
    partner = rows[rows["pair_id"] == rows["pair_id"][0]].iloc[1]
    assert shown(0).last.locator("pre").first.text_content() == partner["prompt"]
    expect(shown(0).first).to_contain_text("Answer format: The word itself")
    expect(shown(1).first).to_contain_text("The reply was cut off at the token limit.")
    assert shown(3).first.locator("details pre").text_content() == LONG
    left_out = f"{len(TOO_LONG) - 200:,} characters left out for size"
    expect(shown(5).first).to_contain_text(re.compile(f"The start.*{left_out}.*The end"))
    expect(page.locator("#count")).to_contain_text("only the ends of 1 of this run's texts")


def test_users_text_stays_text_and_every_view_fits_a_phone(visit):
    page, texts = visit(width=400), {}
    for view in views(page):
        show_all_of(page, view)
        texts[view] = page.locator(f"[id='{view}']").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 400, view
        scales = page.eval_on_selector_all(
            f"[id='{view}'] .chart svg", "all => all.map(svg => svg.clientWidth / svg.getAttribute('width'))"
        )
        assert min(scales, default=1) > 0.8, f"a chart in {view} is too small to read"
    assert MARKUP in texts["overview"]
    assert RATER in texts["on-conditionals"]
    assert all(text in texts["on-mine"] for text in LEVELS)
    # The tables for the paper keep the papers' own abbreviations, which their captions explain.
    named = " ".join(page.locator(".view:not(#paper) :is(h1, h2, summary, th, .role-legend)").all_text_contents())
    assert not re.search(r"exp\d|qa.format|\bdirect.slot|one.shot|\bPOS\b", named)

    show_all_of(page, "on-mine")
    page.locator("#on-mine a.number").last.click()
    expect(page.locator("#count")).to_have_text(matching(2))
    prompt, reply = page.locator("article pre").all_text_contents()[:2]
    assert MARKUP in prompt
    assert page.locator("#filters select").last.input_value() == LEVELS[["yes", "no", MARKUP].index(reply)]
    assert page.locator("img, u").count() == 0


def test_a_pick_by_keyboard_narrows_the_views_and_its_command_runs(visit, monkeypatch, report):
    page = visit("on-exp1")
    expect(page.locator("#fewer")).to_be_hidden()
    page.locator(".skip").focus()
    for key in ("Tab", "Enter", "Tab", "Tab", "Enter", "Tab", "Tab", "Space", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#fewer")).to_contain_text("You picked 1 of 3 runs")
    chart = page.locator("[data-chart=exp1_scores]")
    expect(chart).to_contain_text("direct")
    expect(chart).not_to_contain_text("reasoned")
    page.locator("nav").get_by_text("At a glance").press("Enter")
    assert page.url.endswith("#overview?runs=direct")
    expect(page.locator(".glance [data-runs]:visible")).to_have_count(1)

    monkeypatch.setattr(files.Figures, "draw", lambda *_: None)
    monkeypatch.chdir(report[0].parent)
    words = shlex.split(page.locator("#fewer code").text_content())[1:]
    assert main([str(report[0]) if word == "DATASET" else word for word in words]) == 0
    assert set(pd.read_csv("report-picked/tables/overview.csv")["run"]) == {"direct", RATER}


def test_a_chart_says_its_values_and_follows_the_theme_the_window_and_the_pick(visit):
    page = visit("on-exp1")
    chart = page.locator("[data-chart=exp1_scores]")
    expect(chart.locator(".mark-symbol title").first).to_have_text(re.compile("direct.*, Accuracy: 100.0%, from 9"))
    expect(chart.locator("a")).to_have_count(0)
    label = chart.locator(".role-axis-label text", has_text="direct")
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        expect(label).to_have_css("fill", page.evaluate("getComputedStyle(document.body).color"))
    page.set_viewport_size({"width": 400, "height": 800})
    expect(chart.locator("svg")).to_have_attribute("width", re.compile(r"^[34]\d\d\b"))
    page.evaluate("location.hash = 'on-exp1?runs='")
    expect(page.locator("[data-chart=exp1_by_condition]")).to_have_text("None of the picked runs is in this figure.")


def test_a_link_opens_a_folded_table_whose_terms_say_what_they_compare(visit):
    table = visit("on-exp1.logistic").locator("[id='on-exp1.logistic']")
    expect(table).to_be_in_viewport()
    expect(table).to_contain_text("“after a worked example” against the mean of “plain” and “counterfactual”")
    expect(table.locator("tr", has_text="reasoned").first).to_contain_text("partial")


def test_a_table_that_the_pick_has_emptied_says_why(visit):
    expect(visit("comparisons?runs=direct").locator(".emptied:visible")).to_contain_text("is about two runs")
    expect(visit("on-exp1.accuracy?runs=net").locator(".emptied:visible").first).to_contain_text("None of the runs")
    expect(visit("comparisons").locator(".emptied:visible")).to_have_count(0)


def test_a_scrolled_table_keeps_its_head_and_the_runs_name_in_view(visit):
    table = visit("on-exp1.accuracy_by_factor", width=500).locator("[id='on-exp1.accuracy_by_factor'] .scroll")
    assert min(table.evaluate("box => (box.scrollTo(9999, 9999), [box.scrollLeft, box.scrollTop])")) > 0
    expect(table.locator("th").last).to_be_in_viewport()
    expect(table.locator("tr").last.locator("td").first).to_be_in_viewport()
