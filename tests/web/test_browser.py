"""The app end to end in headless Chromium."""

import io
import shlex
import signal
import zipfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import openpyxl
import psutil
import pytest
from chromium import launch_chromium, needs_chromium
from playwright.sync_api import expect
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

TIMEOUT_SECONDS = 180
MARKUP = "<img src=x onerror=alert(1)>"
CREATE_TRANSFER_SCRIPT = """(text) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([text], "mice.csv"));
  return transfer;
}"""

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    """Open an app in a new tab. The test fails if a page throws, alerts, or violates its security policy."""
    context, errors = (
        browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce"),
        [],
    )
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on(
        "dialog",
        lambda dialog: (
            dialog.accept() if dialog.type == "confirm" else errors.append(dialog.message) or dialog.dismiss()
        ),
    )

    def open_app(app, question=None, button="Start"):
        page = context.new_page()
        page.goto(app.url)
        if question:
            click_button(page.locator(f"[data-question={question}]"), button)
        return page

    yield open_app
    context.close()
    assert errors == []


@pytest.fixture
def series(geo, logged, sheet):
    """The accession of a mouse series with groups. It is not in the cache."""
    names = {name: f"GSM{name[1:]}" for name in logged}
    probes = logged.index.to_series().set_axis([f"{index}_at" for index in range(len(logged))])
    values = logged.rename(columns=names).set_axis(probes.index)
    geo.add_series("GSE1", values, sheet.rename(index=names), organism="Mus musculus")
    geo.add_platform("GPL1", probes)
    clear_cache(geo)
    yield "GSE1"
    geo.faults.clear()


def clear_cache(geo):
    for path in geo.cache.rglob("*GSE1_*.gz"):
        path.unlink()
    geo.stalled.clear()


@retry(
    retry=retry_if_exception_type(AssertionError),
    stop=stop_after_delay(TIMEOUT_SECONDS),
    wait=wait_fixed(0.1),
)
def wait_for_exit(process):
    """An orphan remains a zombie in a container whose first process reaps none."""
    with suppress(psutil.NoSuchProcess):
        assert process.status() == psutil.STATUS_ZOMBIE


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def get_field(page, role, name):
    return page.locator(f"[data-role={role}] [data-field={name}]").first


def get_fact(page, role, name):
    return page.locator(f"[data-role={role}] .facts div", has=page.get_by_text(name, exact=True)).locator(
        "dd"
    )


def upload_tables(page, role, name, tables, **csv_options):
    files = [
        {"name": file_name, "mimeType": "text/csv", "buffer": table.to_csv(**csv_options).encode()}
        for file_name, table in tables.items()
    ]
    get_field(page, role, name).locator("input").set_input_files(files)


def enter_accession(page, text):
    field = get_field(page, "source", "accession").locator("input")
    field.fill(text)
    field.press("Enter")


def choose_option(field, text):
    field.locator(".selectize-input").click()
    field.locator(".option", has_text=text).click()
    field.page.keyboard.press("Escape")


def test_files_without_sheet_are_grouped_run_and_downloaded(app, open_tab, small_pair):
    page, mice = open_tab(app, "translate"), small_pair.mouse_counts
    click_button(page, "Run")
    expect(get_field(page, "source", "data")).to_contain_text("Add the animal experiment")
    upload_tables(page, "source", "data", {f"{x}.txt": mice[x] for x in mice}, sep="\t", header=False)
    upload_tables(page, "target", "data", {"counts.csv": small_pair.human_counts})
    expect(get_fact(page, "source", "Species")).to_have_text("mouse")
    expect(page.locator("[data-role=target] .mark-symbol.role-mark path")).to_have_count(40)
    click_button(page, "Run")
    expect(get_field(page, "source", "case")).to_contain_text("Select at least one value for “Cases”")
    groups = small_pair.mouse_samples["group"]
    expect(get_field(page, "source", "group")).to_contain_text("Without a sheet")
    get_field(page, "source", "case").get_by_label("mouse_01").click()
    get_field(page, "source", "case").get_by_label("mouse_12").click(modifiers=["Shift"])
    for sample in groups.index[groups == "control"]:
        get_field(page, "source", "control").get_by_label(sample).check()
    expect(get_field(page, "source", "case").locator(":checked")).to_have_count(6)
    click_button(page, "Run")

    report = page.frame_locator("iframe")
    expect(report.locator("nav .badge")).to_have_text("Supported")
    assert report.locator("body").evaluate("() => origin") == "null"
    page.get_by_text("Command and run directory").click()
    words = shlex.split(page.locator("#command").inner_text())
    cases = {value for flag, value in pairwise(words) if flag == "--source-case"}
    assert cases == set(groups.index[groups == "case"])
    downloads = {}
    for name in ("zip", "workbook"):
        with page.expect_download() as download:
            page.get_by_text(f"Download {name}").click()
        downloads[name] = io.BytesIO(download.value.path().read_bytes())
    names = {name.partition("/")[2] for name in zipfile.ZipFile(downloads["zip"]).namelist()}
    assert {"run.json", "genes.tsv", "report.html"} <= names
    assert "genes" in openpyxl.load_workbook(downloads["workbook"], read_only=True).sheetnames

    other = open_tab(app)
    click_button(other, "Results")
    row = other.locator(".jobs tr", has_text="sample_files, counts")
    expect(row).to_contain_text("Supported")
    run_directory = app.data_directory / "runs" / row.get_attribute("data-job")
    assert run_directory.is_dir()
    click_button(row, "Delete")
    expect(row).to_have_count(0)
    assert not run_directory.exists()
    expect(page.locator("#result")).to_have_text("This run was deleted.")
    assert all(Path(word).exists() for flag, word in pairwise(words) if flag in ("--source", "--target"))


def test_sheet_errors_filters_and_outliers_survive_reload(app, open_tab, small_pair):
    page, counts = open_tab(app, "compare"), small_pair.mouse_counts.copy()
    counts["mouse_01"] = np.random.default_rng(0).permutation(counts["mouse_01"])
    sheet = small_pair.mouse_samples.assign(**{MARKUP: [MARKUP] * 10 + ["other"] * 2})
    data_field, sheet_field = get_field(page, "source", "data"), get_field(page, "source", "samples")
    data_field.locator("input").set_input_files(
        {"name": "a", "mimeType": "text/csv", "buffer": bytes(6 * 10**6)}
    )
    expect(data_field).to_contain_text("exceeds the limit of 5 MB")
    transfer = page.evaluate_handle(CREATE_TRANSFER_SCRIPT, counts.to_csv())
    data_field.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": transfer})
    upload_tables(page, "source", "samples", {"sheet.csv": sheet.drop("mouse_12")})
    expect(sheet_field).to_contain_text("exclude them with “Exclude samples”")
    expect(get_fact(page, "source", "Samples")).to_have_text("12")
    click_button(sheet_field, "Remove")
    upload_tables(page, "source", "samples", {"sheet.csv": sheet})
    expect(get_field(page, "source", "case").locator(":checked")).to_have_value("case")
    page.get_by_label("Color by").select_option(MARKUP)
    expect(page.locator("vega-chart .role-legend")).to_contain_text("<img src=x")
    choose_option(get_field(page, "source", "where"), f"{MARKUP} = {MARKUP}")
    expect(get_fact(page, "source", "Samples")).to_have_text("10")
    click_button(page, "Exclude them")
    expect(get_fact(page, "source", "Samples")).to_have_text("9")

    click_button(page, "+ Add another animal experiment")
    expect(page.locator("[data-role=source] .dataset")).to_have_count(2)
    click_button(page, "Remove this dataset")
    page.wait_for_function("JSON.parse(sessionStorage.speciesbridge).draft.datasets.length == 2")
    page.reload()
    expect(get_fact(page, "source", "Samples")).to_have_text("9")
    expect(get_field(page, "source", "excluded_samples").locator(".item")).to_contain_text("mouse_01")
    expect(get_field(page, "source", "where").locator(".item")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_accession_field_takes_only_accessions_and_blocks_no_tab(app, open_tab, geo, series, write_file):
    page, request_count = open_tab(app, "translate"), len(geo.requests)
    error = get_field(page, "source", "accession").locator(".field-error")
    enter_accession(page, str(write_file("gene,a,b\nTP53,1,2\n")))
    expect(error).to_contain_text("Enter the accession of a GEO series")
    assert len(geo.requests) == request_count
    enter_accession(page, "GSE404")  # also a file in the directory where the app was started
    expect(error).to_contain_text("GSE404")
    assert "GSE404" in geo.requests[-1]

    geo.add_matrix("GSE2", "stalled")
    geo.inject_fault("GSE2_series_matrix", "stall")
    enter_accession(page, "GSE2")
    assert geo.stalled.wait(TIMEOUT_SECONDS)
    other = open_tab(app, "treatment", "Load the demo")
    expect(get_fact(other, "source", "Samples")).to_have_text("24")
    expect(get_field(other, "source", "treated").locator(":checked")).to_have_value("drug")
    expect(other.get_by_role("button", name="Run", exact=True)).to_be_enabled()
    expect(page.locator(".loading")).to_be_visible()
    assert not (app.data_directory / "forms" / "treatment.json").exists()  # it would replace the user's form


def test_failed_canceled_and_killed_runs_are_listed_after_restart(start_app, open_tab, geo, series, tmp_path):
    def start_stalled_run():
        clear_cache(geo)
        click_button(page, "Run")
        assert geo.stalled.wait(TIMEOUT_SECONDS)
        (worker,) = psutil.Process(app.process.pid).children()
        return worker

    app = start_app(tmp_path)
    page = open_tab(app, "translate")
    enter_accession(page, series)
    expect(get_field(page, "source", "case").locator(":checked")).to_have_value("case")
    page.locator(".options summary").click()
    gmt_field = page.locator("[data-field=gene_set_file]")
    gmt_field.locator("input").set_input_files({"name": "a.gmt", "mimeType": "text/csv", "buffer": b"x"})
    expect(gmt_field.locator(".uploaded")).to_be_visible()
    click_button(page, "Run")
    expect(page.locator(".run-bar .message")).to_contain_text("a.gmt")

    geo.inject_fault("GSE1_series_matrix", "stall")
    worker = start_stalled_run()
    expect(page.locator(".run-bar")).to_contain_text("Loading the animal experiment")
    other = open_tab(app)
    click_button(other, "Results (1 running)")
    click_button(other, "Cancel")
    other.close()
    expect(page.locator(".run-bar")).to_contain_text("The run was canceled.")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_enabled()
    assert not worker.is_running()
    worker = start_stalled_run()
    click_button(gmt_field, "Remove")
    expect(gmt_field.locator(".drop-zone")).to_be_visible()
    app.kill()
    wait_for_exit(worker)
    expect(page.locator("#disconnected")).to_be_visible()

    geo.faults.clear()
    app = start_app(tmp_path)
    page = open_tab(app, "translate", "Continue the last form")
    expect(get_fact(page, "source", "Samples")).to_have_text("6")
    expect(page.locator(".uploaded")).to_have_count(0)
    click_button(page, "Results")
    expect(page.locator(".jobs .state")).to_have_text(["Interrupted", "Canceled", "Failed"])
    click_button(page.locator(".jobs tbody tr").first, "Edit")
    expect(page.locator(".uploaded")).to_contain_text("a.gmt")

    app.process.send_signal(signal.SIGINT)
    assert app.process.wait(TIMEOUT_SECONDS) == -signal.SIGINT
    assert app.log_path.read_text() == ""
