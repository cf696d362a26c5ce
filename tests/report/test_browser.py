"""The pages in headless Chromium, opened as local files."""

import json
import re
from itertools import combinations

import pandas as pd
import pytest
from chromium import launch_chromium, needs_chromium
from playwright.sync_api import expect

LAPTOP_WIDTH, PHONE_WIDTH = 1280, 375
# Returns the viewport coordinates of a row's point.
FIND_POINT_SCRIPT = """([figure, field, value]) => {
  const { view } = document.getElementById(`figure-${figure}`);
  const items = ({ marktype, items: all }) =>
    marktype === "group" ? all.flatMap((group) => group.items.flatMap(items)) : all;
  const point = items(view.scenegraph().root).find((item) => item.tooltip && item.datum[field] === value);
  const { left, top } = view.container().querySelector("canvas").getBoundingClientRect();
  const [x, y] = view.origin();
  return [left + view.padding().left + x + point.x, top + view.padding().top + y + point.y];
}"""
ADD_STYLE_SCRIPT = """(css) => {
  document.adoptedStyleSheets = [new CSSStyleSheet()];
  document.adoptedStyleSheets[0].replaceSync(css);
}"""

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def context():
    with launch_chromium() as browser:
        yield browser.new_context(reduced_motion="reduce")


@pytest.fixture
def open_report(context, get_report_path):
    """Open a variant's page. The test fails if the page logs, throws, alerts or requests anything."""
    page, errors = context.new_page(), []
    page.set_default_timeout(60_000)
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: request.url.endswith("/report.html") or errors.append(request.url))

    def open_variant(variant, figures=(), width=LAPTOP_WIDTH):
        """Only `figures` are shown, or all if it is None. The page does not render a hidden figure."""
        if figures is not None:
            exclusions = "".join(f":not(#figure-{name})" for name in figures)
            page.add_init_script(f"({ADD_STYLE_SCRIPT})('figure{exclusions} {{ display: none }}')")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(get_report_path(variant).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_variant
    page.close()
    assert errors == []


def expect_first_column(table, expected):
    expect(table.locator(".tabulator-cell:first-child")).to_have_text(list(expected))


def download_csv(page, table):
    with page.expect_download() as download:
        table.get_by_text("Download CSV").click()
    return pd.read_csv(download.value.path(), keep_default_na=False)


def read_rows(table):
    """Read the rows of all pages, by field. This is faster than a download."""
    script = "(element) => JSON.stringify(Tabulator.findTable(element)[0].getData())"
    return pd.DataFrame(json.loads(table.locator(".rows").evaluate(script)))


def hover_point(page, figure, field, value):
    page.locator(f"#figure-{figure} canvas").scroll_into_view_if_needed()
    page.mouse.move(*page.evaluate(FIND_POINT_SCRIPT, [figure, field, value]))
    return page.locator("#vg-tooltip-element.visible")


@pytest.mark.parametrize(
    "variant",
    ["supported", "unsupported", "no_target", "all_patients", "paper", "comparison", "unlabeled", "study"],
)
def test_figures_render_within_phone_width(open_report, get_result, variant):
    page = open_report(variant, None, PHONE_WIDTH)
    widths = page.locator("figure canvas").evaluate_all("all => all.map((canvas) => canvas.clientWidth)")
    assert len(widths) == len(get_result(variant).figure_names)
    assert all(150 < width <= PHONE_WIDTH for width in widths), widths
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_WIDTH
    assert page.locator("b, img").count() == 0


def test_gene_table_search_sort_filter_and_pagination(open_report, get_result):
    genes, page = get_result("supported").genes, open_report("supported")
    table = page.locator("#table-genes")
    first_cell = table.locator(".tabulator-cell").first
    expect_first_column(table, genes.index[:10])
    table.get_by_text("Next").click()
    expect_first_column(table, genes.index[10:20])

    search = table.get_by_role("searchbox")
    search.fill(genes.index[300].lower())
    expect(first_cell).to_have_text(genes.index[300])
    search.fill(f"{genes.index[400]}, {genes.index[5]} NOPE1")
    expect_first_column(table, genes.index[[5, 400]])
    search.fill(".*")
    expect(table).to_contain_text("Nothing matches")
    search.fill("")

    for extreme in (genes["log2_fold_change"].idxmin(), genes["log2_fold_change"].idxmax()):
        table.get_by_role("columnheader", name="log2 fold change").click()
        expect(first_cell).to_have_text(extreme)
    table.get_by_label("Called or not").select_option("yes")
    expect(table.locator(".tabulator-page-counter")).to_contain_text(f"of {genes['called'].sum()} ")
    exported, called = download_csv(page, table).set_index("Gene"), genes[genes["called"]]
    assert sorted(exported.index) == sorted(called.index)
    assert exported["log2 fold change"].is_monotonic_decreasing
    assert exported["log2 fold change"].to_dict() == pytest.approx(
        called["log2_fold_change"].to_dict(), rel=1e-3
    )


def test_gene_tooltip_and_exported_labels(open_report, get_result):
    page, genes = open_report("supported", ["volcano"]), get_result("supported").genes
    expect(hover_point(page, "volcano", "gene", genes.index[0])).to_contain_text(genes.index[0])

    page.locator("#table-genes").get_by_role("searchbox").fill(genes.index[-1])
    page.locator("#table-genes").get_by_role("checkbox").first.check()
    with page.expect_download() as download:
        page.locator("#figure-volcano").get_by_text("SVG").click()
    svg = download.value.path().read_text(encoding="utf-8")
    assert f">{genes.index[-1]}</text>" in svg and f">{genes.index[0]}</text>" not in svg


def test_special_characters_stay_text_in_tables_tooltips_and_csv(open_report):
    page = open_report("special_characters", None)
    script, image = "</script><b>", "<img src=x onerror=alert(1)>"
    expect(page.locator("h1")).to_have_text(f"mice → {script}")
    for dataset in ("genes", "pathways"):
        table = page.locator(f"#table-{dataset}")
        for name in (script, "=1+1"):
            table.get_by_role("searchbox").fill(name)
            expect_first_column(table, [name])
            assert page.locator("b, img").count() == 0
        assert download_csv(page, table).iloc[:, 0].tolist() == ["'=1+1"]
    for figure, field in (("disease_score", "sample"), ("top_pathways", "name")):
        for name in (script, image):
            expect(hover_point(page, figure, field, name)).to_contain_text(name)
            assert page.locator("b, img").count() == 0


def test_study_cohort_table_states_each_contrast(open_report):
    page = open_report("study")
    contrasts = download_csv(page, page.locator("#table-cohorts")).set_index("Cohort")["Contrast"]
    assert (contrasts.drop("miscounted") == "'case' against 'control' in column 'group'").all()


def test_gene_filters_by_direction_and_agreement(open_report, get_result):
    genes, page = get_result("renamed").genes, open_report("renamed")
    table = page.locator("#table-genes")
    table.get_by_label("Up or down").select_option("down")
    table.get_by_label("Any agreement").select_option("agrees")
    exported = download_csv(page, table).set_index("Gene")
    expected = genes.query(
        "p_value < 0.05 and animal_p_value < 0.05 and log2_fold_change < 0 and animal_log2_fold_change < 0"
    )
    assert list(exported.index) == list(expected.index)
    assert exported["Effect in mice (2)"].to_numpy() == pytest.approx(
        expected["animal_log2_fold_change (mice (2))"].to_numpy(), rel=1e-3
    )


def test_gene_search_resolves_other_names_and_lists_missing_ones(open_report, get_result):
    genes, page = get_result("renamed").genes, open_report("renamed", ["gene_expression"])
    table, status = page.locator("#table-genes"), page.locator("#table-genes .search-status")
    search = table.get_by_role("searchbox")
    for query in ("IL8", "il-8", "NAP-1", "chemokine ligand 8"):
        search.fill(query)
        expect(table.locator(".tabulator-row").first).to_contain_text("CXCL8C-X-C motif chemokine ligand 8")
    expect(table.locator(".tabulator-row").first).to_contain_text("not measured in mouse")
    expect(page.locator("#figure-gene_expression .selection")).to_contain_text("In your file: IL8.")
    expect(page.locator("#figure-gene_expression .selection")).to_contain_text("No values in mice")

    source_names = genes["source_gene"][genes["source_gene"] != ""]
    symbol = source_names.index[source_names.str.upper() != source_names.index][0]
    search.fill(f"IL8, NOPE1; {source_names[symbol]}")
    expect_first_column(table, genes.index[genes.index.isin(["CXCL8", symbol])])
    expect(status).to_contain_text("Not in this table: NOPE1.")
    expect(status).to_contain_text(f"{source_names[symbol]} → {symbol}")
    table.get_by_label("Up or down").select_option("down")
    expect(status).to_contain_text(re.compile("Hidden by the filters: .*CXCL8"))


def test_selected_gene_is_drawn_by_group_in_both_species(open_report, get_result):
    result, page = get_result("supported"), open_report("supported", ["gene_expression"])
    gene = result.genes.query("agreement == 'agrees' and log2_fold_change < 0").index[-1]
    page.locator("#table-genes").get_by_role("searchbox").fill(gene)
    read_rows = "document.getElementById('figure-gene_expression').view.data('gene_expression')"
    page.wait_for_function(f"{read_rows}[0].panel.startsWith('{gene} ')")
    rows = pd.DataFrame(page.evaluate(read_rows))
    assert rows["value"].tolist() == pytest.approx(result.tables["expression"].loc[gene].tolist())
    assert set(rows["cohort"]) == {"humans", "mice"}


@pytest.mark.parametrize("variant", ["supported", "comparison"])
def test_pathway_lists_and_searches_all_its_genes(open_report, get_result, variant):
    page, pathways = open_report(variant, ["pathway_groups"]), get_result("supported").pathways
    table = page.locator("#table-pathways")
    exported = download_csv(page, table).drop_duplicates("Id").set_index("Id")
    set_id = pathways.loc[exported.index, "size"].idxmax()
    members = pathways.loc[set_id, "members"].split()
    assert len(members) > 20 and set(members) <= set(
        exported.filter(like="Its genes").loc[set_id].item().split()
    )
    table.get_by_role("searchbox").fill(f"{members[-1]} {set_id}")
    table.get_by_role("button", name=re.compile(r"^all \d")).first.click()
    assert set(members) <= set(table.locator(".row-details").inner_text().split())


@pytest.mark.parametrize("variant", ["comparison", "treatment", "replication", "prediction"])
def test_every_search_and_filter_selects_the_matching_rows(open_report, variant):
    page, subjects = open_report(variant), set()
    page.locator("details").evaluate_all("all => all.forEach((details) => (details.open = true))")
    for table in page.locator(".data-table:not([data-subject=''])").all():
        subjects.add(subject := table.get_attribute("data-subject"))
        for checkbox in table.get_by_label("Collapse similar").all():
            checkbox.uncheck()
        rows = read_rows(table)
        for select in table.locator("select").all():
            value = select.locator("option").last.get_attribute("value")
            select.select_option(value)
            texts = rows[select.get_attribute("name")].map(str).replace({"True": "yes", "False": "no"})
            expected = rows[texts == value]
            assert len(expected) and read_rows(table)[subject].tolist() == expected[subject].tolist()
            select.select_option("")
        name = rows["gene" if subject == "gene" else "name"].iloc[-1]
        table.get_by_role("searchbox").fill(name.lower())
        expect(table.locator(".tabulator-table")).to_contain_text(name)
        table.get_by_role("searchbox").fill("NOPE1")
        expect(table).to_contain_text("Nothing matches")
    assert subjects == {"gene", "pathway"}


def test_similar_pathways_collapse_under_their_representative(open_report, get_result):
    page, pathways = open_report("supported"), get_result("supported").pathways
    found, table = pathways.query("found_by != '' or ranked_called"), page.locator("#table-pathways")
    assert found["representative"].nunique() < len(found)
    assert set(download_csv(page, table)["Id"]) == set(found["representative"])
    table.get_by_label("Collapse similar").uncheck()
    assert set(download_csv(page, table)["Id"]) == set(found.index)


def test_back_restores_filters_and_rows(open_report, get_result, get_report_path):
    genes, page = get_result("supported").genes, open_report("supported")
    table = page.locator("#table-genes")
    table.get_by_label("Up or down").select_option("down")
    page.locator("nav").get_by_text("Pathways").click()
    page.goto(get_report_path("unsupported").as_uri())
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    expect(table.get_by_label("Up or down")).to_have_value("down")
    expect_first_column(table, genes.query("log2_fold_change < 0").index[:10])


def test_labels_of_adjacent_genes_do_not_overlap(open_report, get_result):
    page, genes = open_report("supported", ["volcano"]), get_result("supported").genes.index[-5:]
    table = page.locator("#table-genes")
    table.get_by_role("searchbox").fill(" ".join(genes))
    expect_first_column(table, genes)
    for checkbox in table.get_by_role("checkbox").all():
        checkbox.check()
    read_bounds = """document.getElementById("figure-volcano").view.scenegraph().root.items[0].items
      .findLast((mark) => mark.marktype === "text").items.filter((item) => item.opacity)"""
    page.wait_for_function(
        f"{read_bounds}.map((item) => item.text).sort().join() === '{','.join(sorted(genes))}'"
    )
    boxes = page.evaluate(f"{read_bounds}.map((item) => ({{ ...item.bounds }}))")
    for first, second in combinations(boxes, 2):
        assert any(
            min(first[f"{axis}2"], second[f"{axis}2"]) - max(first[f"{axis}1"], second[f"{axis}1"]) < 1
            for axis in "xy"
        )
