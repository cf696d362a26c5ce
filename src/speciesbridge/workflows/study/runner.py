"""`run_study`: every pair with every setting, then the paper's analyses."""

import logging
import shlex
from contextlib import closing
from pathlib import Path
from typing import cast

import pandas as pd
from joblib import cpu_count

from speciesbridge.genes.gene_sets import (
    GeneSets,
    get_collection_files,
    load_gene_sets,
    normalize_collections,
)
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.docstrings import document_options
from speciesbridge.model.options import Progress
from speciesbridge.model.records import DatasetRecord, StudyRecord
from speciesbridge.results.study import Study
from speciesbridge.storage.record import build_run_record, describe_cohort, describe_signature, hash_files
from speciesbridge.workflows.inputs import Source
from speciesbridge.workflows.study.analysis.analyze import analyze_runs
from speciesbridge.workflows.study.analysis.runs import PairOutcomes
from speciesbridge.workflows.study.cache_keys import hash_code, hash_cohort, hash_values
from speciesbridge.workflows.study.cluster import ClusterWorkers
from speciesbridge.workflows.study.cohorts import LoadedCohort, build_cohort_tables, load_study_cohort
from speciesbridge.workflows.study.directory import StudyDirectory
from speciesbridge.workflows.study.options import StudyOptions
from speciesbridge.workflows.study.plan import BASELINES, PAPER_STUDY_FILE, Pair, Plan, read_plan
from speciesbridge.workflows.study.scheduling import Job, JobScheduler
from speciesbridge.workflows.study.trial import BaselineOutcome, MethodOutcome, Outcome, TrialBuilder
from speciesbridge.workflows.study.workers import ProcessWorkers, Workers

_log = logging.getLogger(__name__)


@document_options(StudyOptions)
def run_study(
    study: str | Path,
    out: str | Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    workbook: bool = False,
    progress: Progress | None = None,
) -> Study:
    """Run the pairs of a study file by methods, α and seeds, and score them against the true labels.

    Each run is saved as it ends, so the same call resumes a study that was stopped.

    Parameters
    ----------
    study : path or str
        A TOML file, or `"paper"` for the 36 pairs of Brubaker et al. 2019.
    out : path
        A new directory, or that of an earlier study.
    report : bool
        Whether to write report.html.
    workbook : bool
        Whether to write results.xlsx.
    progress : callable
        Called with the completed and the total number of runs.

    Returns
    -------
    Study
        A pair that fails, or whose cohorts are not as expected, is listed in its `cases` and stops no other.

    Raises
    ------
    InputError
        If the study file is faulty, or `out` holds anything but a study.

    Examples
    --------
    >>> from pathlib import Path
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> for name in ("mouse_counts", "mouse_samples", "human_counts", "human_samples"):
    ...     getattr(pair, name).to_csv(f"{name}.csv")
    >>> _ = Path("study.toml").write_text('''
    ... methods = ["anchored"]
    ... cohorts.mice = { data = "mouse_counts.csv", samples = "mouse_samples.csv" }
    ... cohorts.humans = { data = "human_counts.csv", samples = "human_samples.csv" }
    ... cases = [{ source = "mice", target = "humans" }]
    ... ''')
    >>> study = sb.run_study("study.toml", "study", jobs=1, report=False)
    >>> study.cases[["case", "status"]].to_dict("records")
    [{'case': 'mice to humans', 'status': 'done'}]
    """
    options = StudyOptions.from_arguments(locals())
    plan = read_plan(study)
    gene_sets = load_gene_sets(plan.parameters.gene_sets)
    with (
        StudyDirectory(Path(out).expanduser().resolve()).open_locked() as directory,
        closing(_create_workers(options, directory)) as workers,
    ):
        directory.archive_result()
        loaded = {name: load_study_cohort(name, plan) for name in plan.cohorts}
        cohorts = {name: each.cohort for name, each in loaded.items() if each.cohort}
        keys = _compute_cache_keys(plan, cohorts)
        outcomes = {job: outcome for job, key in keys.items() if (outcome := directory.read_outcome(key))}
        if outcomes:
            _log.info("%s of %s runs are already saved.", f"{len(outcomes):,}", f"{len(keys):,}")
        builder = TrialBuilder(cohorts, gene_sets, plan.parameters.orthologs)
        job_scheduler = JobScheduler(
            [job for job in keys if job not in outcomes], builder.build_trial, workers
        )
        for job, outcome in job_scheduler:
            directory.write_outcome(keys[job], outcome)
            outcomes[job] = outcome
            if progress:
                progress(len(outcomes), len(keys))
        workers.close()
        result = _build_result(plan, loaded, outcomes, job_scheduler.failures, gene_sets)
        directory.publish_result(result, report=report, workbook=workbook)
    return result


def _create_workers(options: StudyOptions, directory: StudyDirectory) -> Workers:
    if options.scheduler is not None:
        return ClusterWorkers(options.scheduler)
    process_count = options.jobs or cpu_count()
    return ProcessWorkers(process_count, directory.temporary_directory) if process_count > 1 else Workers()


def _compute_cache_keys(plan: Plan, cohorts: dict[str, Source]) -> dict[Job, str]:
    """Return the key of each job whose cohorts loaded, largest target first to balance the load."""
    hashes = {name: hash_cohort(cohort) for name, cohort in cohorts.items()}
    pairs = [pair for pair in plan.cases if cohorts.keys() >= {*pair.sources, pair.target}]
    pairs.sort(key=lambda pair: (-cast(Cohort, cohorts[pair.target]).expression.size, pair.target))
    names = [item for item in normalize_collections(plan.parameters.gene_sets) if isinstance(item, str)]
    shared_hash, keys = hash_values(hash_code(), _hash_parameter_files(plan), names), {}
    for pair in pairs:
        options = pair.subject, pair.covariates, pair.split_by, pair.phenotypes, pair.cross_tissue
        inputs = [hashes[name] for name in (*pair.sources, pair.target)], options
        for setting in (BASELINES, *plan.settings):
            keys[Job(pair, setting)] = hash_values(shared_hash, inputs, setting)
    return keys


def _hash_parameter_files(plan: Plan) -> dict[str, str]:
    files = get_collection_files(plan.parameters.gene_sets)
    return hash_files({"orthologs": plan.parameters.orthologs, **files})


def _build_result(
    plan: Plan,
    loaded: dict[str, LoadedCohort],
    outcomes: dict[Job, Outcome],
    failures: dict[Pair, str],
    gene_sets: GeneSets,
) -> Study:
    rows, finished = [], {}
    for pair in plan.cases:
        errors = [loaded[name].error.partition("\n")[0] for name in (*pair.sources, pair.target)]
        reason = failures.get(pair) or " ".join(filter(None, errors))
        status = "failed" if pair in failures else "skipped" if reason else "done"
        rows.append((pair.name, pair.disease, pair.source, pair.target, status, reason))
        if not reason:
            finished[pair] = PairOutcomes(
                cast(BaselineOutcome, outcomes[Job(pair, BASELINES)]),
                {setting: cast(MethodOutcome, outcomes[Job(pair, setting)]) for setting in plan.settings},
            )
    statuses = pd.DataFrame(rows, columns=["case", "disease", "source", "target", "status", "reason"])
    group_sizes = {name: each.group_sizes for name, each in loaded.items()}
    tables, omitted, notes = analyze_runs(finished, group_sizes, plan.parameters, gene_sets.names)
    cohorts = {name: each.cohort for name, each in loaded.items() if each.cohort}
    notes += [
        note for each in cohorts.values() if not isinstance(each, Cohort) for note in each.analysis_notes
    ]
    if unverified := [name for name in cohorts if not plan.cohorts[name].verified]:
        notes.append(f"The rules for the groups of {', '.join(unverified)} are unverified.")
    study_argument = "paper" if plan.path == PAPER_STUDY_FILE else str(plan.path)
    record: StudyRecord = {
        **build_run_record(
            "study",
            notes=notes,
            parameters=plan.parameters._asdict(),
            parameter_sha256=_hash_parameter_files(plan) | hash_files({"study": plan.path}),
            command=shlex.join(["speciesbridge", "study", study_argument, "--out", "repeated"]),
        ),
        "name": plan.name,
        "omitted": omitted,
        "cohorts": {name: _describe_source(cohort) for name, cohort in cohorts.items()},
    }
    return Study({"cases": statuses, **build_cohort_tables(loaded, plan), **tables}, record)


def _describe_source(source: Source) -> DatasetRecord:
    if isinstance(source, Cohort):
        return describe_cohort(source.select_contrast_samples(), with_groups=True)
    return describe_signature(source)
