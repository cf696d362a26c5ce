"""The values of a form, and their conversion to a workflow's arguments.

Every value comes from the browser. This module is the only one that turns a value into a path or accession.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, model_validator

from speciesbridge.errors import InputError
from speciesbridge.hints import Hint
from speciesbridge.io.geo.fetch import is_accession
from speciesbridge.model.dataset_options import DatasetOptions
from speciesbridge.model.options import Options, OptionSpec
from speciesbridge.web.questions import QUESTIONS, TREATMENT_ARMS, Role, get_dataset_specs
from speciesbridge.web.workspace import Workspace

type FieldValues = dict[str, bool | int | float | str | list[str]]


class DatasetDraft(BaseModel):
    """`values` holds the fields that are set. `data`, like every file field, is an upload's identifier."""

    role: str
    values: FieldValues = {}

    @property
    def has_data(self) -> bool:
        return "data" in self.values or "accession" in self.values


class Draft(BaseModel):
    question: str
    datasets: list[DatasetDraft] = []
    values: FieldValues = {}

    @model_validator(mode="after")
    def check_names(self) -> Self:
        if self.question not in QUESTIONS:
            raise ValueError(f"{self.question!r} is not a question")
        if unknown := {each.role for each in self.datasets} - {
            x.name for x in QUESTIONS[self.question].roles
        }:
            raise ValueError(f"{self.question!r} has no roles {unknown}")
        return self

    @property
    def has_data(self) -> bool:
        return any(dataset.has_data for dataset in self.datasets)

    def list_upload_ids(self, workspace: Workspace) -> set[str]:
        all_values = [self.values, *(dataset.values for dataset in self.datasets)]
        return {str(x) for values in all_values for x in values.values() if workspace.list_upload_files(x)}


def encode_condition(column: str, value: str) -> str:
    """Encode one choice of the `where` field."""
    return json.dumps([column, value], ensure_ascii=False)


def decode_condition(text: str) -> tuple[str, str]:
    try:
        column, value = json.loads(text)
    except ValueError, TypeError:
        raise InputError(f"{text!r} is not a column and a value.", "where") from None
    return str(column), str(value)


def resolve_data(values: FieldValues, workspace: Workspace) -> str:
    """Return the path of a dataset's upload, or its GEO accession."""
    if "data" in values:
        return str(workspace.get_upload_path(values["data"], "data"))
    if not is_accession(accession := values.get("accession")):
        raise InputError("Enter the accession of a GEO series or data set, such as GSE7404.", "accession")
    return str(accession).strip().upper()


def resolve_dataset_options(values: FieldValues, role: Role, workspace: Workspace) -> DatasetOptions:
    arguments = _resolve_values(values, get_dataset_specs(role), workspace)
    where: dict[str, list[str]] = {}
    for column, value in map(decode_condition, arguments.pop("where", ())):
        where.setdefault(column, []).append(value)
    for sample in arguments.pop("excluded_samples", ()):
        where.setdefault("sample", []).append(f"!{sample}")
    if role.arms == TREATMENT_ARMS:  # these are options of the workflow
        arguments = {name: value for name, value in arguments.items() if name not in ("group", *role.arms)}
    return DatasetOptions.from_arguments(arguments | {"where": where or None})


def resolve_workflow_options(draft: Draft, workspace: Workspace) -> Options:
    question = QUESTIONS[draft.question]
    arguments = _resolve_values(draft.values, question.get_specs(), workspace)
    if gmt_path := arguments.pop("gene_set_file", None):
        arguments["gene_sets"] = [*arguments.get("gene_sets", ()), gmt_path]
    for dataset in draft.datasets:
        if (role := question.get_role(dataset.role)).arms == TREATMENT_ARMS:
            specs = get_dataset_specs(role)
            arguments |= _resolve_values(
                dataset.values, {x: specs[x] for x in ("group", *role.arms)}, workspace
            )
    return question.model.from_arguments(arguments)


def resolve_truth(draft: Draft, workspace: Workspace) -> Path | None:
    """Return the sheet of true labels, which is an argument of `with_truth` and of no workflow."""
    return _resolve_values(draft.values, QUESTIONS[draft.question].get_specs(), workspace).get("truth")


def _resolve_values(
    values: FieldValues, specs: Mapping[str, OptionSpec], workspace: Workspace
) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name in specs.keys() & values.keys():
        spec, value = specs[name], values[name]
        if spec.kind == "file":
            arguments[name] = workspace.get_upload_path(value, name)
        elif spec.repeatable:
            arguments[name] = value if isinstance(value, list) else [str(value)]
            if spec.choices and not set(arguments[name]) <= set(spec.choices):
                raise InputError(t"Choose {Hint(**{name: ...})} from its list.", name)
        else:
            arguments[name] = value
    return arguments
