"""Charts as Vega draws them for a paper. Positions are read back from the SVG, against the axis' own labels."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx
from support import program

from epistemic_modality.analysis.render.charts import vega
from epistemic_modality.analysis.render.charts.export import for_paper
from epistemic_modality.analysis.render.charts.shapes import GREY, Axis, Dot, Dots, Layer, Name, Panel, Panels
from epistemic_modality.analysis.render.charts.vega_lite import Medium

HOSTILE = ["a'b\"c\\", "</text><i>&amp;", "${x} {{y}}", "__proto__", "datum.x; )", "Модель"]
X = np.array([0.1, 0.5, 0.9])


@pytest.fixture
def drawn(capfd):
    """Vega only logs an error, and returns what it has drawn so far."""
    yield lambda chart: ElementTree.fromstring(vega.as_svg(for_paper(chart)))
    assert "ERROR" not in "".join(capfd.readouterr())


def within(svg, *classes):
    return [node for group in svg.iter() if set(classes) <= set(group.get("class", "").split()) for node in group]


def texts(svg):
    return [" ".join(node.itertext()) for node in svg.findall(".//{*}text")]


def place(node):
    return list(map(float, re.match(r"translate\((.*?),(.*?)\)", node.get("transform")).groups()))


def dot(series, value, low=np.nan, high=np.nan):
    return Dot(series, value, low, high, str(value))


def one_panel(*layers, levels=(), **more):
    return Panels(Axis.share("x"), Axis.share("y"), [(Name(""), [Panel("", layers, levels)])], **more)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("SmolLM2_360M_Instruct_ffd15e_choice on exp1", ["SmolLM2_360M_Instruct_ffd15e_", "choice on exp1"]),
        ("x" * 40, ["x" * 30, "x" * 10]),
    ],
)
def test_a_long_name_is_broken_between_its_parts(name, lines):
    assert Medium(756, "serif", str, on_page=False).lines(name, 195) == lines


@pytest.mark.slow
def test_dots_their_intervals_and_rules_stand_at_their_values_in_their_rows(drawn):
    rows = [(Name("zebra"), [dot(0, 0.2, 0.1, 0.35), dot(1, 0.6)]), (Name("ant"), [dot(1, 0.9, 0.7, 1.4)])]
    svg = drawn(Dots(Axis.share("Accuracy"), [Name("first"), Name("second")], rows, {"Chance": 0.5}))
    labels = {node.text: place(node) for node in within(svg, "role-axis-label")}
    zero, one = labels["0%"][0], labels["100%"][0]
    points, rules = within(svg, "mark-symbol", "role-mark"), within(svg, "mark-rule", "role-mark")

    def values(pixels):
        return approx([(pixel - zero) / (one - zero) for pixel in pixels], abs=0.003)

    assert values(place(point)[0] for point in points) == [0.2, 0.6, 0.9]
    assert values(place(rule)[0] for rule in rules) == [0.5, 0.1, 0.7]
    assert place(rules[1])[0] + float(rules[1].get("x2")) == approx(zero + 0.35 * (one - zero), abs=1)
    nearest = [min(("zebra", "ant"), key=lambda row: abs(labels[row][1] - place(point)[1])) for point in points]
    assert nearest == ["zebra", "zebra", "ant"]
    assert [node.text for node in within(svg, "role-legend-label")] == ["first", "second", "Chance"]


@pytest.mark.slow
def test_series_differ_without_their_colours_as_the_legend_shows(drawn):
    names = [Name(str(number)) for number in range(7)]
    svg = drawn(Dots(Axis.share("x"), names, [(Name("row"), [dot(number, 0.5) for number in range(7)])]))
    shapes = {point.get("fill"): point.get("d") for point in within(svg, "mark-symbol", "role-mark")}
    assert len(set(shapes.values())) == 7
    assert [sample.get("fill") for sample in within(svg, "role-legend-symbol")] == list(shapes)

    svg = drawn(one_panel(*(Layer("line", X, X**number, number) for number in range(7)), series=names))
    lines, samples = (
        [(node.get("stroke"), node.get("stroke-dasharray")) for node in within(svg, role)]
        for role in ("mark-line", "role-legend-symbol")
    )
    assert len({dashes for _, dashes in lines}) == 7
    assert lines == samples


@pytest.mark.slow
def test_every_kind_of_layer_is_drawn_whole(drawn):
    cloud = np.linspace(0, 1, 30)
    layers = [
        Layer("bars", X, X / 2, GREY),
        Layer("cloud", cloud, cloud[::-1], 0),
        Layer("points", X, [0.1, np.nan, 0.3], 1),
        Layer("curve", X, X, 2, X - 0.1, X + 0.1),
    ]
    svg = drawn(one_panel(*layers, note="A note"))
    dots = "".join(line.get("d") for line in within(svg, "mark-line") if line.get("stroke-linecap") == "round")
    assert len(set(re.findall(r"M([0-9.,]+)", dots))) == 30
    assert [len(within(svg, kind, "role-mark")) for kind in ("mark-area", "mark-symbol")] == [1, 5]
    assert sum(float(rule.get("x2")) == 0 for rule in within(svg, "mark-rule", "role-mark")) == 3
    assert "x A note" in texts(svg)


@pytest.mark.slow
def test_each_panel_names_its_own_levels_in_their_order(drawn):
    steps = {"short": ["off", "on", "on"], "long": [str(20 - number) for number in range(11)]}
    groups = [
        (Name(name), [Panel("", [Layer("curve", range(len(levels)), [0.5] * len(levels), 0)], levels)])
        for name, levels in steps.items()
    ]
    svg = drawn(Panels(Axis("Step", 0, 1), Axis.share("y"), groups, rules={"Chance": 0.25}))
    labels = [node.text for node in within(svg, "role-axis-label") if "%" not in node.text]
    assert labels == [*steps["short"], *steps["long"]]
    assert sum("stroke-dasharray" in rule.attrib for rule in within(svg, "mark-rule", "role-mark")) == 2


@pytest.mark.slow
def test_an_interaction_plot_keeps_its_levels_in_order_and_its_series_apart(drawn):
    layers = [Layer("curve", [0.94], [2], 0), Layer("curve", [0.06, 1.06], [3, 6], 1)]
    rating = Axis("Rating", 1, 7, whole_numbers=True)
    svg = drawn(Panels(Axis("x", 0, 1), rating, [(Name(""), [Panel("", layers, ["seen", "told"])])]))
    labels = {node.text: place(node)[0] for node in within(svg, "role-axis-label")}
    assert set(labels) == {"seen", "told", *"1234567"}
    points = [place(point)[0] for point in within(svg, "mark-symbol", "role-mark")]
    assert [(x - labels["seen"]) / (labels["told"] - labels["seen"]) for x in points] == approx(
        [0.94, 0.06, 1.06], abs=0.01
    )


@pytest.mark.slow
@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text_in_every_place(drawn, text):
    axis, name = Axis.share(text), Name(text)
    assert texts(drawn(Dots(axis, [name], [(name, [dot(0, 0.5)])], {text: 0.1}))).count(text) == 4
    panel = Panel(text, [Layer("curve", [0], [0.5], 0, names=[text])], [text])
    assert " ".join(texts(drawn(Panels(axis, axis, [(name, [panel])], [name], note=text)))).count(text) == 7


@pytest.mark.slow
def test_a_chart_with_nothing_to_show_still_has_its_axis(drawn):
    assert "Accuracy" in texts(drawn(Dots(Axis.share("Accuracy"), [], [])))
    assert "y" in texts(drawn(one_panel(Layer("points", [], []))))


@pytest.mark.slow
def test_a_pdf_shows_a_cloud_of_equal_answers():
    pdf = vega.as_files(for_paper(one_panel(Layer("cloud", [0.3] * 12, [0.3] * 12, 0))))["pdf"]
    picture = subprocess.check_output([program("pdftoppm"), "-r", "72", "-"], input=pdf)
    red, _, blue = np.frombuffer(picture.split(b"\n", 3)[3], np.uint8).reshape(-1, 3).astype(int).T
    assert (blue - red).max() > 50


@pytest.mark.slow
def test_a_pdf_has_real_text_and_spells_what_no_font_has():
    # No font has the Tangut script unless someone installs one for it.
    name = Name("Модель \U00017000\x1b")
    files = vega.as_files(for_paper(Dots(Axis.share("Accuracy"), [name], [(name, [dot(0, 0.5)])])))
    text = subprocess.check_output([program("pdftotext"), "-bbox", "-", "-"], input=files["pdf"]).decode()
    assert ">Модель<" in text
    assert "&lt;U+17000&gt;&lt;U+001B&gt;" in text
    assert 400 < float(re.search(r'<page width="([0-9.]+)', text)[1]) < 520
    assert files["png"].startswith(b"\x89PNG")


@pytest.mark.slow
def test_drawing_leaves_a_programs_own_joblib_working():
    program = (
        "from joblib import Parallel, delayed\n"
        "from epistemic_modality.analysis.render.charts.export import Exporter\n"
        "from epistemic_modality.analysis.render.charts.shapes import Axis, Dots\n"
        "exporter = Exporter()\n"
        "exporter.start(Dots(Axis.share('Accuracy'), [], [])).result()\n"
        "exporter.close()\n"
        "print(Parallel(n_jobs=2)(delayed(abs)(one) for one in (-1, -2)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[1, 2]\n"
