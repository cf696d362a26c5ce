"""Every workflow as a command and as a call of the API, on simulated counts of 20,000 human genes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pyarrow import csv
from simulated_files import COMMAND, create_output_path, load_pair, simulate_inputs, write_inputs

import speciesbridge as sb
from speciesbridge.datasets.treatment import simulate_treatment
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.workflows.inspection import inspect_data

STUDY_TOML = """
methods = ["anchored", "knn", "svm"]
l1_ratios = [1, 0.1]
cohorts.mice = { data = "mice.tsv", samples = "sheet.tsv" }
cohorts.humans = { data = "humans.tsv", samples = "truth.tsv" }
cases = [{ source = "mice", target = "humans", disease = "simulated" }]
"""
TREATMENT_OPTIONS = {"group": "arm", "control": "sham", "disease": "vehicle", "treated": "drug"}


class Task(NamedTuple):
    """Two ways to do the same work, from the same files. Each call writes to a new path."""

    build_command: Callable[[], list[object]]
    call_api: Callable[[], object]


def write_task_inputs(directory, sample_count):
    """Write the files of `build_tasks` to a new `directory`. Each of two targets has half of the humans."""
    pair = simulate_inputs(sample_count, seed=11)
    write_inputs(directory, pair)
    treatment = simulate_treatment(pair)
    treatment.counts.to_csv(directory / "arms.tsv", sep="\t")
    treatment.samples.to_csv(directory / "arm_sheet.tsv", sep="\t")
    (directory / "study.toml").write_text(STUDY_TOML)
    humans = csv.read_csv(directory / "humans.tsv", parse_options=csv.ParseOptions(delimiter="\t"))
    options = csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
    for half in (1, 2):
        columns = [0, *range(half, humans.num_columns, 2)]
        csv.write_csv(humans.select(columns), directory / f"half{half}.tsv", options)
    return directory


def build_tasks(directory):
    """Return the tasks by name. In each, the largest input has all the humans."""
    mice, sheet, humans, truth, arms, arm_sheet, *halves = (
        directory / f"{name}.tsv"
        for name in ("mice", "sheet", "humans", "truth", "arms", "arm_sheet", "half1", "half2")
    )
    study, create_path = directory / "study.toml", partial(create_output_path, directory)
    load_mice = partial(sb.load_cohort, mice, samples=sheet)
    load_labeled = partial(sb.load_cohort, humans, samples=truth)
    load_unlabeled_pair = partial(load_pair, directory)
    source = ["--source", mice, "--source-samples", sheet]
    pair, labels = [*source, "--target", humans], ["--target-samples", truth]

    def build_task(arguments, compute_result, suffix="", **save_options):
        return Task(
            lambda: [*COMMAND, *arguments, "--out", create_path(suffix)],
            lambda: compute_result().save(create_path(suffix), **save_options),
        )

    def translate_pair(**options):
        return sb.translate(*load_unlabeled_pair(), **options)

    treatment = ["treatment", "--source", arms, "--source-samples", arm_sheet, "--target", humans, *labels]
    treatment += [f"--{name}={value}" for name, value in TREATMENT_OPTIONS.items()]
    reference = ["--reference", humans, "--reference-samples", truth, "--reference-where=group=case"]
    return {
        "translate": build_task(["translate", *pair], translate_pair),
        "translate --no-report": build_task(
            ["translate", *pair, "--no-report"], translate_pair, report=False
        ),
        "translate --truth": build_task(
            ["translate", *pair, "--truth", truth], lambda: translate_pair().with_truth(truth)
        ),
        **{
            f"translate --method {method}": build_task(
                ["translate", *pair, "--method", method], partial(translate_pair, method=method)
            )
            for method in ("ssnn", "ssrf")
        },
        "translate, two targets": build_task(
            ["translate", *source, "--target", halves[0], "--target", halves[1]],
            lambda: sb.translate(load_mice(), [sb.load_cohort(half) for half in halves]),
        ),
        "translate, a reference": build_task(
            ["translate", *source, *reference],
            lambda: sb.translate(load_mice(), reference=load_labeled(where={"group": "case"})),
        ),
        "translate, no target": build_task(
            ["translate", "--source", humans, "--source-samples", truth], lambda: sb.translate(load_labeled())
        ),
        "compare": build_task(["compare", *pair, *labels], lambda: sb.compare(load_mice(), load_labeled())),
        "compare, unlabelled": build_task(["compare", *pair], lambda: sb.compare(*load_unlabeled_pair())),
        "compare --pilot": build_task(
            ["compare", *pair, *labels, "--pilot"],
            lambda: sb.compare(load_mice(), load_labeled(), pilot=True),
        ),
        "signature": build_task(
            ["signature", humans, "--samples", truth, "--design", "~ batch"],
            lambda: sb.fit_signature(load_labeled(), design="~ batch"),
            ".tsv",
        ),
        "treatment": build_task(
            treatment,
            lambda: sb.assess_treatment(
                sb.load_cohort(arms, samples=arm_sheet), load_labeled(), **TREATMENT_OPTIONS
            ),
        ),
        "inspect": Task(
            lambda: [*COMMAND, "inspect", humans], lambda: inspect_data(str(humans), LoadOptions())
        ),
        "study": Task(
            lambda: [*COMMAND, "study", study, "--jobs", 1, "--out", create_path()],
            lambda: sb.run_study(study, create_path(), jobs=1),
        ),
    }
