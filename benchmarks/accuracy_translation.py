"""Score `translate` on real cohorts with the human labels hidden: the headline figures of docs/accuracy.md.

The default method takes every run of accuracy_runs.tsv, and the paper's methods the whole and skewed runs.
Without --target or --seed, each method's figures replace its entry in accuracy_results.json.
"""

import argparse
import functools
import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_cohorts import (
    MANIFEST,
    ScoringRun,
    load_anonymized,
    load_cohort,
    read_expression,
    read_runs,
    require_cohorts,
)
from accuracy_metrics import (
    CALL_MAX_Q,
    FAILED_F,
    PAPER_MAX_Q,
    RECOVERED_F,
    average_by_target,
    compute_auc,
    compute_confirmed_fraction,
    compute_signed_f,
    normalize_values,
    run_rank_sum_test,
    select_signs,
)
from timing import BENCHMARK_DIRECTORY, print_table
from tqdm import tqdm

import speciesbridge as sb

RESULTS_PATH = BENCHMARK_DIRECTORY / "accuracy_results.json"
DEFAULT_METHOD = "anchored"
METHODS = (DEFAULT_METHOD, "ssnn", "ssknn", "sssvm", "ssrf", "nn", "knn", "svm", "rf")
MATCHED_KINDS = ("whole", "skewed")
TWO_GROUP_KINDS = (*MATCHED_KINDS, "unrelated")
INVALID_INPUT_KINDS = (
    "unrelated",
    "scrambled",
    "merged",
    "replicated",
)  # an InputError counts as unsupported
REPLICATE_NOISE_SD = 0.15  # log2 units
SCORE_COLUMNS = ("auc", "signed_f", "delivered_f", "confirmed")
SCORE_LABELS = {
    "whole_signed_f": "Signed F, whole",
    "skewed_signed_f": "Signed F, skewed",
    "whole_auc": "AUC, whole",
    "skewed_auc": "AUC, skewed",
    "delivered_f": "Delivered F",
    "confirmed_calls": "Confirmed calls",
    "lowest_confirmed_calls": "Confirmed calls, the lowest run",
}
SUPPORT_LABELS = {
    "whole": "Whole",
    "skewed": "Skewed",
    "recovered": "Whole or skewed, and recovered",
    "failed": "Whole, skewed or unrelated, and failed",
    "unrelated": "Unrelated",
    "controls": "Controls",
    "patients": "Patients",
    "scrambled": "Scrambled",
    "merged": "Merged",
    "replicated": "Replicated",
}


class HiddenTarget:
    """One run's human cohort, shuffled and anonymized, with the true labels that score a result on it."""

    def __init__(self, run: ScoringRun) -> None:
        rng = np.random.default_rng(0)
        labels = run.is_case.iloc[rng.permutation(len(run.is_case))]
        self.run, self.is_case = run, labels.to_numpy()
        self.expression = pd.concat(map(read_expression, run.targets), axis=1, join="inner")[labels.index]
        if run.kind == "scrambled":
            self.expression.index = rng.permutation(self.expression.index.to_numpy())
        elif run.kind == "replicated":
            self.expression += rng.normal(0, REPLICATE_NOISE_SD, self.expression.shape)

    @functools.cached_property
    def cohort(self) -> sb.Cohort:
        return load_anonymized(self.expression)

    @functools.cached_property
    def values(self) -> pd.DataFrame:
        return normalize_values(self.expression, MANIFEST[self.run.targets[0]]["scale"])

    @functools.cached_property
    def true_tests(self) -> pd.DataFrame:
        return run_rank_sum_test(self.values, self.is_case)

    def score_translation(self, result: sb.Translation) -> dict[str, float]:
        samples, genes = result.samples.loc[self.cohort.samples.index], result.genes
        inferred_tests = run_rank_sum_test(self.values, samples["label"].eq("case").to_numpy())
        # A gene that the result has no row for cannot be called, so it does not count against the calls.
        reported_tests = self.true_tests[self.true_tests.index.isin(genes.index)]
        calls = np.sign(genes["log2_fold_change"]).where(genes["called"], 0)[reported_tests.index].to_numpy()
        return {
            "auc": compute_auc(samples["probability"].to_numpy(), self.is_case),
            "signed_f": compute_signed_f(
                select_signs(inferred_tests, PAPER_MAX_Q), select_signs(self.true_tests, PAPER_MAX_Q)
            ),
            "delivered_f": compute_signed_f(calls, select_signs(reported_tests, CALL_MAX_Q)),
            "confirmed": compute_confirmed_fraction(calls, select_signs(reported_tests)),
        }

    def measure_translation(
        self, source: sb.Cohort | list[sb.Cohort], **options: object
    ) -> dict[str, object]:
        row = {"kind": self.run.kind, "source": self.run.source, "target": "+".join(self.run.targets)}
        row |= dict.fromkeys(SCORE_COLUMNS, np.nan)
        try:
            result = sb.translate(source, self.cohort, **options)
        except sb.InputError:
            if self.run.kind not in INVALID_INPUT_KINDS:
                raise
            return row | {"supported": False, "call_count": 0}
        row |= {"supported": result.verdict.supported, "call_count": result.genes["called"].sum()}
        return row | self.score_translation(result) if self.run.kind in TWO_GROUP_KINDS else row


def measure_runs(
    runs: Sequence[ScoringRun], methods: Sequence[str], seed: int
) -> Iterator[dict[str, object]]:
    for run in tqdm(runs, unit="run", disable=None):
        target = HiddenTarget(run)
        for method in methods:
            if method == DEFAULT_METHOD or run.kind in MATCHED_KINDS:
                row = target.measure_translation(load_cohort(run.source), method=method, seed=seed)
                yield {"method": method, **row}


def summarize_runs(rows: pd.DataFrame) -> dict[str, object]:
    """Return one method's figures. `supported` holds "k of n" for each set of runs."""
    is_matched = rows["kind"].isin(MATCHED_KINDS)
    scores = {
        f"{kind}_{column}": average_by_target(rows[rows["kind"] == kind], column)
        for column in ("signed_f", "auc")
        for kind in MATCHED_KINDS
    } | {
        "delivered_f": average_by_target(rows[is_matched], "delivered_f"),
        "confirmed_calls": rows["confirmed"].mean(),
        "lowest_confirmed_calls": rows["confirmed"].min(),
    }
    masks = {kind: rows["kind"] == kind for kind in rows["kind"].unique()} | {
        "recovered": is_matched & (rows["signed_f"] >= RECOVERED_F),
        "failed": rows["signed_f"] < FAILED_F,
    }
    return {
        "version": sb.__version__,
        "scores": {name: round(float(value), 4) for name, value in scores.items() if not np.isnan(value)},
        "supported": {
            name: f"{rows['supported'][mask].sum()} of {mask.sum()}" for name, mask in masks.items()
        },
        "calls_when_unsupported": int(rows["call_count"][~rows["supported"]].sum()),
    }


def read_results() -> dict[str, dict]:
    return json.loads(RESULTS_PATH.read_text(encoding="utf-8"))


def print_results(results: dict[str, dict]) -> None:
    """Print the tables of docs/accuracy.md that `results` has figures for."""

    def format_score(figures: dict, name: str) -> str:
        return f"{figures['scores'][name]:.2f}" if name in figures["scores"] else ""

    if default := results.get(DEFAULT_METHOD):
        print_table(
            ["Measure", "Value"],
            ([label, format_score(default, name)] for name, label in SCORE_LABELS.items()),
        )
        print_table(
            ["Runs", "Supported"],
            ([label, default["supported"].get(name, "")] for name, label in SUPPORT_LABELS.items()),
        )
    names = [name for name in SCORE_LABELS if "confirmed" not in name]
    rows = [
        [
            f"`{method}`",
            *(format_score(figures, name) for name in names),
            *(figures["supported"][name] for name in ("recovered", "failed")),
        ]
        for method, figures in results.items()
        if method != DEFAULT_METHOD
    ]
    if rows:
        print_table(
            ["Method", *map(SCORE_LABELS.get, names), "Supported when recovered", "Supported when failed"],
            rows,
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="*", choices=METHODS, help=f"default: {DEFAULT_METHOD}")
    parser.add_argument("--target", default="*", help="only the targets that match this pattern, as '*burn*'")
    parser.add_argument("--seed", type=int, default=0, help="the seed of `translate`")
    parser.add_argument("--rows", type=Path, help="write each run's scores to this TSV file")
    parser.add_argument("--print", action="store_true", help="print the stored figures, and run nothing")
    arguments = parser.parse_args()
    arguments.runs = [
        run for run in read_runs() if all(fnmatch(name, arguments.target) for name in run.targets)
    ]
    arguments.methods = [method for method in METHODS if method in (arguments.methods or [DEFAULT_METHOD])]
    if DEFAULT_METHOD not in arguments.methods:
        arguments.runs = [run for run in arguments.runs if run.kind in MATCHED_KINDS]
    if not arguments.runs:
        parser.error(f"no run has a target that matches --target {arguments.target!r}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.print:
        print_results(read_results())
        return
    require_cohorts(name for run in arguments.runs for name in (run.source, *run.targets))
    rows = pd.DataFrame(measure_runs(arguments.runs, arguments.methods, arguments.seed))
    results = {method: summarize_runs(part) for method, part in rows.groupby("method", sort=False)}
    print_results(results)
    if arguments.target == "*" and arguments.seed == 0:
        RESULTS_PATH.write_text(json.dumps(read_results() | results, indent=2) + "\n", encoding="utf-8")
    if arguments.rows:
        rows.to_csv(arguments.rows, sep="\t", index=False)


if __name__ == "__main__":
    main()
