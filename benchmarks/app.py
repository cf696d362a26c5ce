"""Each workflow in the app, in headless Chromium, against the command that repeats its run."""

import json
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from simulated_files import COMMAND, create_output_path, simulate_inputs, write_inputs
from timing import measure_seconds, print_table, run_command

from speciesbridge.datasets.treatment import simulate_treatment
from speciesbridge.web.drafts import encode_condition

SAMPLE_COUNTS = (60, 600)
TIMEOUT_MILLISECONDS = 600_000
GROUPS = {"group": "group", "case": ["case"], "control": ["control"]}
ARMS = {"group": "arm", "control": ["sham"], "disease": ["vehicle"], "treated": ["drug"]}
MICE = {"data": "mice.tsv", "samples": "sheet.tsv", **GROUPS}
LABELED_HUMANS = {"samples": "truth.tsv", **GROUPS}
# By question: the source's fields, then the role and the fields of the humans, whose matrix is timed.
FORMS = {
    "translate": (MICE, "target", {}),
    "predict": (MICE, "reference", {"samples": "truth.tsv", "where": [encode_condition("group", "control")]}),
    "compare": (MICE, "target", LABELED_HUMANS),
    "treatment": ({"data": "arms.tsv", "samples": "arms_sheet.tsv", **ARMS}, "target", LABELED_HUMANS),
}


@contextmanager
def start_app(data_directory):
    """Yield the app's address."""
    command = [*COMMAND, "app", "--no-browser", "--data-directory", data_directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def write_files(directory, sample_count):
    pair = simulate_inputs(sample_count)
    write_inputs(directory, pair)
    experiment = simulate_treatment(pair)
    experiment.counts.to_csv(directory / "arms.tsv", sep="\t")
    experiment.samples.to_csv(directory / "arms_sheet.tsv", sep="\t")
    return directory


def open_form(page, directory, question):
    """Open the question's form, complete except for the human matrix."""

    def upload_files(values):
        files = {
            field: {"name": name, "mimeType": "text/plain", "buffer": (directory / name).read_bytes()}
            for field, name in values.items()
            if field in ("data", "samples")
        }
        url = f"{page.url}uploads"
        return values | {x: page.request.post(url, multipart={"files": files[x]}).text() for x in files}

    source, role, humans = FORMS[question]
    datasets = [{"role": x, "values": upload_files(y)} for x, y in (("source", source), (role, humans))]
    state = {"screen": "form", "job_id": None, "draft": {"question": question, "datasets": datasets}}
    page.evaluate("(state) => (sessionStorage.speciesbridge = state)", json.dumps(state))
    page.reload()
    page.wait_for_selector("[data-role=source] vega-chart svg")
    return page.locator(f"[data-role={role}]")


def measure_question(page, directory, data_directory, question):
    """Return the seconds from upload to preview, from click to result, and of the equivalent command."""
    humans = open_form(page, directory, question)

    def upload_humans():
        humans.locator("[data-field=data] input").set_input_files(directory / "humans.tsv")
        humans.locator("vega-chart svg").wait_for()

    def run_analysis():
        button.click()
        page.wait_for_selector(".result-header")

    preview_seconds = measure_seconds(upload_humans, repeats=1)
    button = page.get_by_role("button", name="Run", exact=True)
    expect(button).to_be_enabled(timeout=TIMEOUT_MILLISECONDS)
    run_seconds = measure_seconds(run_analysis, repeats=1)
    arguments = shlex.split(page.locator("#command").text_content())[1:-1]
    run_directory = max((data_directory / "runs").iterdir())
    page.evaluate("document.querySelector('iframe').remove()")  # its figures would compete for the CPU
    repeated = create_output_path(directory)
    command_seconds = measure_seconds(lambda: run_command(*COMMAND, *arguments, repeated), repeats=1)
    assert (repeated / "genes.tsv").read_bytes() == (run_directory / "genes.tsv").read_bytes()
    return preview_seconds, run_seconds, command_seconds


def measure_rows(page, root):
    for sample_count in SAMPLE_COUNTS:
        directory = write_files(root / str(sample_count), sample_count)
        inspection = [*COMMAND, "inspect", directory / "humans.tsv"]
        inspect_seconds = measure_seconds(lambda command=inspection: run_command(*command), repeats=1)
        for question in FORMS:
            preview_seconds, *run_seconds = measure_question(page, directory, root / "app", question)
            yield question, sample_count, preview_seconds, inspect_seconds, *run_seconds


def main():
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        start = time.perf_counter()
        with start_app(Path(name) / "app") as url:
            page.goto(url)
            page.get_by_role("button", name="Results").wait_for()
            print_table(["Step", "Seconds"], [["Start to first page", time.perf_counter() - start]])
            header = ["Upload to preview (s)", "`inspect` (s)", "Click to result (s)", "Command (s)"]
            print_table(["Question", "Humans", *header], measure_rows(page, Path(name)))


if __name__ == "__main__":
    main()
