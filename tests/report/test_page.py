import base64
import hashlib
import html
import json
import re
import subprocess
import sys
import zlib
from dataclasses import is_dataclass, replace

import altair as alt
import numpy as np
import pandas as pd
import pytest

import speciesbridge as sb
from speciesbridge.report.data import ReportData
from speciesbridge.report.gene_counts import list_filter_steps
from speciesbridge.report.page import render_page
from speciesbridge.report.registry import get_kind
from speciesbridge.report.style import VEGA_BUNDLE_PATH


def read_markup(path):
    """Read the page without script and style elements."""
    return re.sub(r"<(script|style)\b.*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)


def strip_tags(text):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", text)).split())


def read_methods(path):
    return strip_tags(re.search(r'<p class="methods">(.*?)</p>', read_markup(path), re.DOTALL)[1])


def read_annotations(page):
    encoded = re.search(r'id="annotations">"(.*?)"</script>', page)[1]
    return json.loads(zlib.decompress(base64.b64decode(encoded)))


def list_section_ids(path):
    return re.findall(r'<section id="(\w+)"', read_markup(path))


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "supported": "verdict genes pathways samples truth inputs methods",
        "unsupported": "verdict samples inputs methods",
        "no_target": "verdict genes pathways inputs methods",
        "comparison": "verdict ranking genes pathways agreement components pilot inputs methods",
        "unlabeled": "verdict ranking inputs methods",
        "study": "verdict scores genes pathways cohorts methods",
        "empty_study": "verdict cohorts methods",
    }.items(),
)
def test_section_order(get_report_path, name, expected):
    assert list_section_ids(get_report_path(name)) == expected.split()


def test_page_contains_figures_and_command(get_result, get_report_path, variant):
    page = read_markup(get_report_path(variant))
    assert re.findall(r'data-figure="(\w+)"', page) == get_result(variant).figure_names
    assert html.unescape(re.search(r'id="command">(.*?)</pre>', page, re.DOTALL)[1]) == re.sub(
        r"/[\w/.-]+/", "", get_result(variant).record["command"]
    )
    assert "<b>" not in page
    assert not re.search(
        r"\b(nan|None|Undefined)\b(?! was)", strip_tags(re.sub(r"<pre.*?</pre>", "", page, flags=re.DOTALL))
    )


@pytest.mark.parametrize("name", ["supported", "special_characters", "comparison", "study"])
def test_loaded_result_renders_identically(get_report_path, name):
    loaded = sb.load_result(get_report_path(name).parent)
    assert render_page(loaded.tables, loaded.record).encode() == get_report_path(name).read_bytes()


def test_unsupported_page_omits_genes_and_pathways(get_result, get_report_path):
    result, page = get_result("unsupported"), get_report_path("unsupported").read_text(encoding="utf-8")
    assert not result.verdict.supported
    assert [
        name for name in [*result.genes.index[:50], *result.pathways.index[:50]] if f'"{name}"' in page
    ] == []
    annotations = read_annotations(page)
    assert not (annotations["genes"]["symbol"] or annotations["pathways"] or annotations["profiles"])
    text = strip_tags(read_markup(get_report_path("unsupported")))
    assert all(
        strip_tags(line) in text
        for line in [*result.verdict.reasons, *result.verdict.advice]
        if "<" not in line
    )
    assert "no gene or pathway was called" in read_methods(get_report_path("unsupported"))


def test_statistics_match_tables(get_result, get_report_path):
    result = get_result("supported")
    counts = re.findall(
        r"<strong>([\d,]+)</strong><span>(.*?)</span>", read_markup(get_report_path("supported"))
    )
    assert {label: int(count.replace(",", "")) for count, label in counts} == {
        "case-like samples": (result.samples["label"] == "case").sum(),
        "control-like samples": (result.samples["label"] == "control").sum(),
        "genes called": result.genes["called"].sum(),
        "pathways called": result.pathways["called"].sum(),
    }


@pytest.mark.parametrize(
    ("name", "expected", "unexpected"),
    [
        (
            "supported",
            ["anchored self-training", "TMM", "Reactome", "only to score"],
            ["elastic net", "Stouffer"],
        ),
        (
            "paper",
            ["α = 0.5", "support vector", "q < 0.25", "Stouffer", "4 target samples were known"],
            ["anchored"],
        ),
        ("no_target", ["not checked in patients"], ["self-training", "checks of support"]),
        ("all_patients", ["patients", "batch"], ["inferred groups"]),
        ("repeated", ["same value of “donor”", "where subjects repeat"], []),
        ("z_scored", ["z-scores", "standard deviations"], []),
        ("special_characters", ["it's $(here).gmt"], ["Reactome"]),
        ("comparison", ["200 permutations", "CAMO", "subsampling"], ["self-training"]),
        ("unlabeled", ["groups were not used"], ["CAMO", "bootstrap"]),
        ("study", ["2 pairs", "A further 1 could not be run"], ["resampling human cohorts"]),
    ],
)
def test_methods_paragraph_matches_options(get_report_path, name, expected, unexpected):
    text = read_methods(get_report_path(name))
    assert [phrase for phrase in [*expected, sb.__version__] if phrase not in text] == []
    assert [phrase for phrase in unexpected if phrase in text] == []
    assert not re.search(r" [,.]|[a-z]\.[A-Z]|\w\[", text)
    cited = list(dict.fromkeys(re.findall(r"\[(\d+)\]", text)))
    assert cited == re.findall(r'id="reference-(\d+)"', read_markup(get_report_path(name)))


def test_study_page_lists_unfinished_cases_first(get_report_path):
    first_section = strip_tags(read_markup(get_report_path("study")).partition("</section>")[0])
    assert "Incomplete: 2 of 3 pairs done" in first_section
    assert "Skipped: 1 pair" in first_section and "miscounted" in first_section and "99" in first_section


def test_page_header_flags_missing_target_and_simulated_data(get_result, get_report_path):
    assert "Not checked in humans" in strip_tags(
        read_markup(get_report_path("no_target")).partition("</section>")[0]
    )
    result = get_result("unsupported")
    page = render_page(result.tables, result.record | {"simulated": True})
    assert "Simulated data" in page.partition("</header>")[0]


def test_filter_steps_sum_to_totals(get_result):
    result = get_result("supported")
    source, target = result.record["sources"][0], result.record["target"]
    for dataset, expected_count in (
        (source, result.tables["orthologs"]["used"].sum()),
        (target, result.record["tested_genes"]),
    ):
        first, *steps = list_filter_steps(ReportData(result.tables, result.record), dataset)
        remaining_count = first.gene_count
        for step in steps:
            remaining_count += min(step.gene_count, 0)
            assert step.gene_count < 0 or step.gene_count == remaining_count
        assert (first.gene_count, remaining_count) == (700, expected_count)


def test_large_page_is_under_10_mb(get_result):
    result = get_result("supported")

    def replicate_table(name, copy_count, key):
        table = result.tables[name].reset_index(drop=key not in result.tables[name].index.names)
        copies = [table.assign(**{key: table[key] + f"_GSM{copy:07d}"}) for copy in range(copy_count)]
        return pd.concat(copies, ignore_index=True)

    tables = {
        name: replicate_table(name, 67, "sample") for name in ("samples", "rounds", "joint_pca", "top_genes")
    }
    tables["rounds"] = pd.concat(tables["rounds"].query("round == 1").assign(round=n) for n in range(1, 11))
    tables["genes"] = replicate_table("genes", 29, "gene")
    rng, samples = np.random.default_rng(0), tables["samples"]["sample"]
    columns = result.tables["expression_columns"]
    tables["expression_columns"] = pd.concat(
        columns.rename(index=lambda name, n=n: f"{name}_{n}") for n in range(3)
    )
    index = tables["expression_columns"].index
    values = rng.normal(8, 3, (len(tables["genes"]), len(index))).round(2)
    tables["expression"] = pd.DataFrame(values, pd.Index(tables["genes"]["gene"]), list(index))
    scores = rng.normal(size=(len(result.pathways), len(samples)))
    tables["pathway_scores"] = pd.DataFrame(scores, result.pathways.index, list(samples))
    assert len(tables["genes"]) >= 20_000 and len(tables["samples"]) >= 2000
    assert len(render_page(result.tables | tables, result.record).encode()) < 10_000_000


def test_serialize_columns_preserves_extreme_and_missing_values():
    data = ReportData({}, {})
    columns = {"x": [1.23456e-200, float("nan"), float("inf"), -0.0], "name": ["nan", "nan", "<!--", "nan"]}
    data.add_dataset("table", pd.DataFrame(columns))
    assert "<" not in data.serialize_columns()
    assert json.loads(data.serialize_columns())["table"] == {
        "x": [1.235e-200, None, None, 0],
        "name": {"levels": ["nan", "<!--"], "codes": [0, 0, 1, 0]},
    }


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("max_exponent", "number_format"), [(2, ".4g"), (30, ".6g")])
def test_serialize_columns_rounds_as_python_formats(seed, max_exponent, number_format):
    rng, data = np.random.default_rng(seed), ReportData({}, {})
    values = rng.uniform(-9, 9, 2000) * 10.0 ** rng.integers(-40, max_exponent, 2000)
    data.add_dataset("table", pd.DataFrame({"x": values}))
    expected = [float(format(value, number_format)) for value in values]
    assert json.loads(data.serialize_columns())["table"]["x"] == expected


def test_vega_bundle_has_the_major_version_of_the_schema():
    """scripts/build_vega_bundle.py updates it."""
    versions = re.findall(r'"(\d+)\.\d+\.\d+"', VEGA_BUNDLE_PATH.read_text("utf-8"))
    assert f"v{max(map(int, versions))}" == alt.SCHEMA_VERSION.partition(".")[0]


def test_notebook_card_escapes_text(get_result):
    result = get_result("special_characters")
    card = replace(result, record=result.record | {"notes": ["<i>note"]})._repr_html_()
    assert "SUPPORTED" in card and "volcano" in card
    assert "&lt;/script&gt;&lt;b&gt;" in card and "<i>" not in card and "script>" not in card


def test_save_imports_only_the_libraries_of_its_files(get_report_path, tmp_path):
    code = (
        "import sys, speciesbridge as sb; result = sb.load_result(sys.argv[1]);"
        "result.save('tables', report=False);"
        "assert not {'altair', 'jinja2', 'vl_convert', 'xlsxwriter'} & set(sys.modules);"
        "result.save('page'); assert not {'altair', 'vl_convert', 'xlsxwriter'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code, get_report_path("no_target").parent], check=True, cwd=tmp_path
    )
    assert [path.parent.name for path in tmp_path.glob("*/report.html")] == ["page"]


def list_leaves(value):
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return (
        [leaf for item in value for leaf in list_leaves(item)] if isinstance(value, list | tuple) else [value]
    )


def test_templates_receive_only_plain_values(get_report, variant):
    _, context = get_report(variant)
    assert is_dataclass(context["view"]) and is_dataclass(context["page"])
    assert all(map(pd.api.types.is_scalar, list_leaves(context | {"cite": None})))


@pytest.mark.parametrize(("name", "count"), [("supported", 1), ("comparison", 3), ("unlabeled", 1)])
def test_page_and_summary_state_each_contrast(get_result, get_report_path, name, count):
    contrast = "'case' against 'control' in column 'group'"
    page = read_markup(get_report_path(name)).partition('<section id="methods">')[0]
    assert strip_tags(page).count(contrast) == get_result(name).summary().count(contrast) == count


@pytest.mark.parametrize("name", ["supported", "no_target", "comparison"])
def test_page_accepts_source_without_samples(get_result, name):
    result = get_result(name)
    sources = [
        {
            key: value
            for key, value in source.items()
            if key not in ("samples", "cases", "controls", "contrast")
        }
        for source in result.record["sources"]
    ]
    emptied = ("top_genes", "components", "projections", "pilot")
    tables = {key: table.iloc[:0] if key in emptied else table for key, table in result.tables.items()}
    if "joint_pca" in tables:
        tables["joint_pca"] = tables["joint_pca"].query("role == 'target'")
    result = replace(result, tables=tables, record=result.record | {"sources": sources})
    page = render_page(result.tables, result.record)
    assert "Mouse results table" in page and "were supplied as a results table" in page
    assert "Source cases and controls were compared" not in page and "Source and target together" not in page
    assert not set(emptied) & set(result.figure_names)
    assert ("mouse results table" in result.summary()) == (name != "comparison")


@pytest.mark.parametrize("name", ["supported", "unsupported"])
def test_checks_show_their_outcome_with_the_most_important_first(get_result, get_report_path, name):
    verdict, summary = get_result(name).verdict, get_result(name).summary()
    checks = dict(zip(verdict.reasons, verdict.checks, strict=True))
    items = re.findall(
        r'class="check-(\w+)">\w+</strong> <span>(.*?)</span>', read_markup(get_report_path(name))
    )
    listed = [(outcome, html.unescape(reason)) for outcome, reason in items]
    assert sorted(reason for _, reason in listed) == sorted(checks)
    assert all((outcome == "failed") != checks[reason].passed for outcome, reason in listed)
    assert checks[listed[0][1]].code in ("agreement", "separation")
    assert listed[0][0] == ("passed" if verdict.supported else "failed")
    assert summary.splitlines()[1 : len(listed) + 1] == [
        f"  [{outcome}] {reason}" for outcome, reason in listed
    ]


def test_summary_has_findings_before_inputs_and_notes(get_result):
    result = get_result("supported")
    summary = replace(result, record=result.record | {"notes": ["A note."]}).summary()
    prefixes = ["SUPPORTED", "Genes:", "Pathways:", "Against the true labels", "Source:", "Target:", "Note:"]
    assert sorted(prefixes, key=summary.index) == prefixes


def test_counts_stored_as_floats_have_no_decimals(get_result):
    result = get_result("supported")
    scores = result.record["evaluation"]["translation"] | {"true_genes": 1107.0}
    record = result.record | {"evaluation": result.record["evaluation"] | {"translation": scores}}
    page = render_page(result.tables, record)
    assert "1,107 genes" in page and "1,107.0" not in page


def test_pathway_members_come_from_an_unchanged_gmt_file_only(get_result, tmp_path):
    result, path = get_result("comparison"), tmp_path / "sets.gmt"
    set_id = result.tables["pathways"].query("status != ''")["pathway"].iloc[0]
    path.write_text(f"{set_id}\t\tIL6\tTNF\n")
    record = result.record | {
        "parameters": result.record["parameters"] | {"gene_sets": str(path)},
        "parameter_sha256": {"gene_sets": hashlib.sha256(path.read_bytes()).hexdigest()},
    }
    assert read_annotations(render_page(result.tables, record))["pathways"] == [[set_id, "IL6 TNF"]]
    path.write_text(f"{set_id}\t\tIL6\n")
    assert read_annotations(render_page(result.tables, record))["pathways"] == []
    path.unlink()
    assert read_annotations(render_page(result.tables, record))["pathways"] == []


def test_direction_of_a_results_table_is_in_the_verdict_section(simulated, mice, tmp_path):
    source = sb.load_signature(sb.fit_signature(mice).save(tmp_path / "results.tsv"))
    directory = sb.translate(source, sb.load_cohort(simulated.human_counts)).save(tmp_path / "run")
    verdict = re.search(
        r'<section id="verdict">.*?</section>', read_markup(directory / "report.html"), re.DOTALL
    )
    assert "as decreased in disease" in strip_tags(verdict[0])


def test_replication_labels_a_large_p_value_as_unclear(get_result):
    result = get_result("replication")
    data = ReportData({name: table.reset_index() for name, table in result.tables.items()}, result.record)
    get_kind(data).build_view(data)
    labels = [row["agreement"] for row in json.loads(data.serialize_rows()["genes"])]
    assert labels.count("unclear in source") == (result.genes["agreement"] == "human_only").sum() > 0
