"""The effect of candidate genes and of pooled sources on the default method's signed F."""

from collections.abc import Iterator

import pandas as pd
from accuracy_cohorts import (
    MANIFEST,
    ScoringRun,
    get_labels,
    list_pairs,
    load_cohort,
    read_expression,
    read_runs,
)
from accuracy_metrics import average_by_target, compute_effect_sizes, normalize_values
from accuracy_translation import MATCHED_KINDS, HiddenTarget
from timing import print_table

CANDIDATE_COUNT = 100


def select_candidates(target: str) -> list[str]:
    """Return the top genes of another human cohort of the target's disease, if there is one."""
    for _, name in list_pairs():
        if name != target and MANIFEST[name]["disease"] == MANIFEST[target]["disease"]:
            values = normalize_values(read_expression(name), MANIFEST[name]["scale"])
            sizes = compute_effect_sizes(values, get_labels(name).to_numpy())
            return sizes.abs().nlargest(CANDIDATE_COUNT).index.tolist()
    return []


def group_runs_by_samples() -> dict[tuple, list[ScoringRun]]:
    groups = {}
    for run in read_runs():
        if run.kind in MATCHED_KINDS:
            groups.setdefault((run.targets, *run.is_case.index), []).append(run)
    return groups


def measure_options(runs: list[ScoringRun]) -> Iterator[dict]:
    """Yield a row for each option that applies to `runs`, which differ only in their source."""
    target, sources = HiddenTarget(runs[0]), [load_cohort(run.source) for run in runs]
    candidates = select_candidates(*runs[0].targets)
    if len(sources) == 1 and not candidates:
        return
    defaults = pd.Series(target.measure_translation(source)["signed_f"] for source in sources)
    if candidates:
        row = target.measure_translation(sources[0], candidates=candidates)
        yield row | {"option": "Candidates", "default": defaults[0]}
    if len(sources) > 1:
        yield target.measure_translation(sources) | {"option": "Pooled sources", "default": defaults.mean()}


def print_option_table() -> None:
    rows = pd.DataFrame(row for runs in group_runs_by_samples().values() for row in measure_options(runs))
    table = [
        [
            option,
            kind,
            len(part),
            *(f"{average_by_target(part, name):.2f}" for name in ("default", "signed_f")),
        ]
        for (option, kind), part in rows.dropna(subset="signed_f").groupby(["option", "kind"])
    ]
    print_table(["Option", "Target", "Runs", "Signed F without", "Signed F with"], table)


if __name__ == "__main__":
    print_option_table()
