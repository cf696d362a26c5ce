"""`speciesbridge treatment`."""

from pathlib import Path
from typing import Any

import click

from speciesbridge.cli.datasets import load_role, reject_fit_options
from speciesbridge.cli.display import print_result
from speciesbridge.cli.options import (
    declare_model_options,
    declare_single_option,
    out_option,
    parse_model_options,
    report_option,
    workbook_option,
)
from speciesbridge.model.dataset_options import DatasetOptions
from speciesbridge.workflows.treatment.options import TreatmentOptions


@click.command("treatment", short_help="Measure how much of a disease response a treatment reverses.")
@declare_single_option(
    "--source", required=True, metavar="DATA", help="The animals of all arms: a file or GEO accession."
)
@declare_model_options(TreatmentOptions)
@declare_model_options(DatasetOptions, "source", bare_names=["samples"])
@declare_single_option(
    "--target",
    metavar="DATA",
    help="Human data, labelled or not, or a results table: a file or GEO accession.",
)
@declare_model_options(DatasetOptions, "target")
@report_option
@workbook_option
@out_option
def run_treatment_command(
    source: str, target: str | None, out: Path, no_report: bool, workbook: bool, **values: Any
) -> None:
    """Estimate the share of the disease response that a treatment reverses, and classify genes and pathways.

    \b
    speciesbridge treatment --source mice.csv --source-samples sheet.csv \\
        --group arm --control sham --disease vehicle --treated drug --out run

    With --target, the reversal is also weighted by the human disease.
    """
    from speciesbridge.storage.run_directory import check_output_directory
    from speciesbridge.workflows.treatment.assess import assess_treatment

    options = parse_model_options(TreatmentOptions, values)
    check_output_directory(out)
    reject_fit_options(
        values, "source", "--group names the column of the arms, and --covariates those to adjust for."
    )
    cohorts: list[Any] = load_role(values, "source", [source], needs_contrast=False)
    targets = load_role(values, "target", [] if target is None else [target])
    result = assess_treatment(cohorts[0], targets[0] if targets else None, **options.to_arguments())
    result.save(out, report=not no_report, workbook=workbook)
    print_result(result, out)
