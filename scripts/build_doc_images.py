"""Regenerate the manual's pictures in docs/images from the demo's simulated data.

    python scripts/build_doc_images.py [NAME ...]

A chart is one entry of `CHART_BUILDERS`, and shows the result of the worked example on its page. The picture
`report` is a screenshot, and needs Chromium.
"""

import argparse
import re
import shutil
from contextlib import chdir
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import speciesbridge as sb
from speciesbridge.datasets.demo import run_demo, write_demo_inputs
from speciesbridge.datasets.simulation import simulate_pair
from speciesbridge.datasets.treatment import simulate_treatment

IMAGE_DIRECTORY = Path(__file__).resolve().parents[1] / "docs" / "images"
MAX_IMAGE_BYTES = 150_000
PIXELS_PER_INCH = 108  # 1.5 times the chart's size on screen

PAIR = simulate_pair()


@cache
def load_mice():
    return sb.load_cohort(PAIR.mouse_counts, samples=PAIR.mouse_samples, name="mouse_counts")


def load_humans(**options):
    return sb.load_cohort(PAIR.human_counts, samples=PAIR.human_samples, name="human_counts", **options)


@cache
def run_translation():
    return sb.translate(load_mice(), load_humans())


@cache
def run_comparison():
    return sb.compare(load_mice(), load_humans())


def run_ranking():
    experiment = simulate_treatment(PAIR)
    options = {"samples": experiment.samples, "group": "arm", "control": "sham"}
    arms = [sb.load_cohort(experiment.counts, case=arm, name=arm, **options) for arm in ("drug", "sham_drug")]
    return sb.compare([load_mice(), *arms], load_humans())


def run_replication():
    halves = {"london": PAIR.human_counts.iloc[:, :30], "berlin": PAIR.human_counts.iloc[:, 30:]}
    return sb.translate(load_mice(), [sb.load_cohort(counts, name=name) for name, counts in halves.items()])


def run_prediction():
    return sb.translate(load_mice(), reference=load_humans(where={"group": "case"}))


def run_treatment():
    experiment = simulate_treatment(PAIR)
    return sb.assess_treatment(
        sb.load_cohort(experiment.counts, samples=experiment.samples),
        load_humans(),
        group="arm",
        control="sham",
        disease="vehicle",
        treated="drug",
        treated_control="sham_drug",
    )


def run_study():
    page = (IMAGE_DIRECTORY.parent / "studies.md").read_text(encoding="utf-8")
    Path("study.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    Path("demo").mkdir()
    write_demo_inputs(Path("demo/inputs"))
    return sb.run_study("study.toml", "study", jobs=1, report=False)


CHART_BUILDERS = {
    "animal-only": lambda: sb.translate(load_mice()).figure("volcano"),
    "comparing": lambda: run_comparison().figure("leading_pathways"),
    "conserved-genes": lambda: run_comparison().figure("gene_statuses"),
    "pathways": lambda: run_translation().figure("top_pathways"),
    "prediction": lambda: run_prediction().figure("top_genes"),
    "ranking": lambda: run_ranking().figure("ranking"),
    "replication": lambda: run_replication().figure("forest"),
    "studies": lambda: run_study().figure("method_intervals"),
    "treatments": lambda: run_treatment().figure("disease_scores"),
    "tutorial": lambda: run_translation().figure("fold_changes"),
    "verdict": lambda: run_translation().figure("disease_score"),
}
IMAGE_NAMES = [*CHART_BUILDERS, "report"]


def render_chart(name):
    png = BytesIO()
    CHART_BUILDERS[name]().save(png, format="png", ppi=PIXELS_PER_INCH)
    return png


def capture_report():
    run_demo(Path("report"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1140, "height": 1350})
        page.goto(Path("report/report.html").resolve().as_uri(), wait_until="networkidle")
        page.locator(".marks").nth(1).wait_for()
        return BytesIO(page.screenshot())


def write_image(name):
    path = IMAGE_DIRECTORY / f"{name}.png"
    image = Image.open(capture_report() if name == "report" else render_chart(name))
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)
    if (size := path.stat().st_size) > MAX_IMAGE_BYTES:
        raise SystemExit(f"{path} has {size:,} bytes, above the limit of {MAX_IMAGE_BYTES:,}.")
    print(f"{path.name}: {size:,} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", choices=IMAGE_NAMES, help="Default: every picture.")
    names = parser.parse_args().names or IMAGE_NAMES
    with TemporaryDirectory() as directory, chdir(directory):
        for name in names:
            write_image(name)


if __name__ == "__main__":
    main()
