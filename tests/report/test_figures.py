import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import speciesbridge as sb


def extract_svg_texts(chart):
    """Render `chart` as SVG, which also validates it against the schema, and return its text nodes."""
    file = io.StringIO()
    chart.save(file, format="svg")
    return [
        node.text for node in ElementTree.fromstring(file.getvalue()).iter("{http://www.w3.org/2000/svg}text")
    ]


@pytest.mark.parametrize(("name", "count"), [("supported", 13), ("comparison", 8), ("study", 8)])
def test_figures_match_schema_and_render_as_svg(get_result, name, count):
    result = get_result(name)
    assert len(result.figure_names) == count
    for figure in result.figure_names:
        chart = result.figure(figure)
        assert all(map(json.loads, chart.datasets.values())), figure
        assert len(extract_svg_texts(chart)) > 5, figure


def test_figure_renders_as_pdf_png_and_html(get_result, tmp_path):
    chart = get_result("supported").figure("disease_score")
    for suffix, magic_bytes in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        chart.save(tmp_path / f"figure.{suffix}")
        assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(magic_bytes)
    assert "person_01" in chart._repr_mimebundle_()["text/html"]


def test_figure_is_an_editable_altair_chart(get_result):
    chart = get_result("supported").figure("joint_pca").properties(title="Mine").encode(x="pc2:Q")
    assert {"Mine", "pc2"} <= set(extract_svg_texts(chart))


def test_genes_option_replaces_default_labels(get_result):
    result = get_result("supported")
    best, worst = result.genes.index[[0, -1]]
    assert best in extract_svg_texts(result.figure("volcano"))
    labels = extract_svg_texts(result.figure("volcano", genes=[worst]))
    assert worst in labels and best not in labels


def test_source_option_selects_source(get_result):
    def get_statuses(**source):
        chart = get_result("comparison").figure("leading_pathways", **source)
        return {row["status"] for row in json.loads(chart.datasets["leading_pathways"])}

    assert "mimics" in get_statuses() and "reverses" not in get_statuses()
    assert "reverses" in get_statuses(source="</script><b>")


@pytest.mark.parametrize("name", ["supported", "no_target"])
def test_top_pathways_requires_found_pathways(get_result, name):
    result = get_result(name)
    uncalled = result.pathways.assign(called=False, ranked_called=False, found_by="")[result.pathways.columns]
    assert "top_pathways" in result.figure_names
    assert "top_pathways" not in replace(result, tables=result.tables | {"pathways": uncalled}).figure_names


def test_roc_area_equals_auc_with_tied_scores(get_result):
    result = get_result("supported")
    samples = result.samples.assign(score=np.random.default_rng(0).integers(4, size=30).astype(float))
    chart = replace(result, tables=result.tables | {"samples": samples}).figure("roc")
    curve = json.loads(chart.datasets["roc"])
    area = np.trapezoid([row["true_rate"] for row in curve], [row["false_rate"] for row in curve])
    assert area == pytest.approx(roc_auc_score(samples["truth"] == "case", samples["score"]))


def test_standalone_figure_has_warning_unit_and_names(get_result):
    assert "Unsupported run" in extract_svg_texts(get_result("unsupported").figure("disease_score"))
    assert "Not checked in humans" in extract_svg_texts(get_result("no_target").figure("volcano"))
    assert "Difference in standard deviations per SD of score" in extract_svg_texts(
        get_result("z_scored").figure("volcano")
    )
    assert "</script><b>" in extract_svg_texts(get_result("special_characters").figure("top_pathways"))
    assert extract_svg_texts(
        get_result("special_characters").figure("disease_score")
    )  # a control character would make the SVG unreadable


@pytest.mark.parametrize(
    ("name", "figure", "options", "message"),
    [
        ("unsupported", "volcano", {}, "unsupported run shows no genes"),
        ("supported", "vulcano", {}, "'volcano'"),
        ("supported", "volcano", {"genes": ["NOPE1"]}, "no gene 'NOPE1'"),
        ("supported", "roc", {"genes": ["IL6"]}, "does not take 'genes'"),
        ("comparison", "components", {"source": "rats"}, "no source 'rats'"),
    ],
)
def test_figure_rejects_invalid_arguments(get_result, name, figure, options, message):
    with pytest.raises(sb.InputError, match=message):
        get_result(name).figure(figure, **options)


@pytest.mark.parametrize("name", ["volcano", "top_genes"])
def test_layered_and_faceted_figures_can_be_made_interactive(get_result, name):
    parameters = get_result("supported").figure(name).interactive().to_dict()["params"]
    assert "scales" in [parameter.get("bind") for parameter in parameters]


def test_unbounded_reversal_interval_spans_the_axis(get_result):
    result = get_result("treatment")
    reversal = result.tables["reversal"].copy()
    reversal.loc["human_weighted", ["estimate", "low", "high"]] = [-1.1, -np.inf, np.inf]
    chart = replace(result, tables={**result.tables, "reversal": reversal}).figure("reversal")
    bounded, unbounded = json.loads(chart.datasets["reversal"])
    assert (bounded["start"], bounded["end"]) == (bounded["low"], bounded["high"])
    assert unbounded["start"] < -1.1 < 1 < unbounded["end"]
    assert "Weighted by the human disease (unbounded)" in extract_svg_texts(chart)
