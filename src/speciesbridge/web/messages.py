"""The labels of fields, and errors in those terms."""

import ast
import errno
import logging
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from speciesbridge.errors import InputError
from speciesbridge.hints import format_message
from speciesbridge.web.workspace import Workspace

UNASSIGNED_LABEL = "Not assigned"
# The output of `format_for_any_interface` and `format_dataset_hint`.
_STORED_HINT = re.compile(r"(?<!\S)--[a-z](?:(?!\. ).)*? \((\w+=.*?) in Python\)")
_LABEL_BY_NAME = {
    "all_patients": "All are patients",
    "candidates": "Candidate genes",
    "case": "Cases",
    "columns": "Value columns",
    "control": "Controls",
    "covariates": "Adjust for",
    "cross_tissue": "Different tissues",
    "design": "Design formula",
    "disease": "Diseased, untreated",
    "excluded_samples": "Exclude samples",
    "gene_set_file": "Gene set file",
    "gene_sets": "Pathway collections",
    "group": "Group column",
    "known": "Known labels",
    "l1_ratio": "L1 ratio",
    "min_cells": "Minimum cells",
    "phenotypes": "Phenotype columns",
    "pilot": "Pilot curve",
    "probes": "Probe table",
    "pseudobulk_by": "Sum cells by",
    "reference": "Human reference",
    "reverse": "Reverse signs",
    "samples": "Sample sheet",
    "subject": "Subject column",
    "target": "Human cohort",
    "treated": "Diseased, treated",
    "treated_control": "Healthy, treated",
    "truth": "True labels",
    "tx2gene": "Transcript table",
    "unlabelled": "Ignore human groups",
    "where": "Keep only",
}


class FormError(BaseModel, frozen=True):
    """A message for the field `parameter`, of the dataset at `dataset_index` or else of the workflow."""

    message: str
    parameter: str | None = None
    dataset_index: int | None = None


def get_label(name: str) -> str:
    return _LABEL_BY_NAME.get(name, name.replace("_", " ").capitalize())


def format_hint(options: Mapping[str, object]) -> str:
    """Format options as the fields that set them: `“Cases: KO” and “Controls: WT”`."""
    return " and ".join(f"“{_format_field(name, value)}”" for name, value in options.items())


def format_text(text: str, workspace: Workspace) -> str:
    """Reduce the paths in a note or message to file names, and reformat the hints that it stores as text."""
    return _STORED_HINT.sub(_reformat_hint, workspace.strip_upload_directories(text))


def to_form_error(error: Exception, workspace: Workspace, dataset_index: int | None = None) -> FormError:
    """Describe any exception of a load or a run. An unexpected one is also logged with its traceback."""
    parameter = None
    match error:
        case InputError():
            message, parameter = format_message(error.message, format_hint), error.parameter
        case MemoryError():
            message = "Out of memory. Use fewer samples, or a computer with more memory."
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            message = f"The disk that holds {workspace.directory} is full. Free some space and try again."
        case OSError():
            message = f"A file operation failed: {error.strerror or error}."
        case _:
            logging.getLogger("speciesbridge").error("Unexpected error", exc_info=error)
            message = f"Unexpected error ({type(error).__name__}: {error}). The app's terminal has details."
    return FormError(
        message=format_text(message, workspace), parameter=parameter, dataset_index=dataset_index
    )


def _reformat_hint(match: re.Match[str]) -> str:
    keywords = re.sub(r"=(?=, |$)", "=...", match[1])
    try:
        call: Any = ast.parse(f"hint({keywords})", mode="eval").body
        return format_hint({keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords})
    except SyntaxError, ValueError, AttributeError, TypeError:
        return match[0]


def _format_field(name: str, value: object) -> str:
    if value is ... or value is True or value == "FILE":
        return get_label(name)
    if not isinstance(value, Mapping):
        return f"{get_label(name)}: {_format_values(value)}"
    if list(value) == ["sample"] and _format_values(value["sample"]).startswith("!"):
        return get_label("excluded_samples")
    conditions = "; ".join(f"{column} = {_format_values(values)}" for column, values in value.items())
    return f"{get_label(name)}: {conditions}"


def _format_values(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
