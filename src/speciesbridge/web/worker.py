"""The subprocess of one run. It reads a `Request` from stdin, and writes an `Event` per line to stdout."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import speciesbridge
from speciesbridge.errors import InputError
from speciesbridge.hints import Hint
from speciesbridge.web.drafts import (
    Draft,
    resolve_data,
    resolve_dataset_options,
    resolve_truth,
    resolve_workflow_options,
)
from speciesbridge.web.messages import FormError, to_form_error
from speciesbridge.web.questions import QUESTIONS
from speciesbridge.web.workspace import Workspace


class Request(BaseModel):
    draft: Draft
    data_directory: Path
    output_directory: Path


class Event(BaseModel):
    """Progress, with `fraction` between 0 and 1, and the run's outcome or error once it is known."""

    stage: str = ""
    fraction: float = 0
    outcome: str = ""
    severity: str = "info"
    error: FormError | None = None


def execute_request(request: Request, emit: Callable[[Event], None]) -> None:
    """Load the datasets, call the question's workflow and save its result."""
    from speciesbridge.report.data import ReportData
    from speciesbridge.report.registry import get_kind
    from speciesbridge.signatures.datasets import check_options_used, load_dataset

    draft, workspace = request.draft, Workspace(request.data_directory)
    question = QUESTIONS[draft.question]
    datasets_by_role: dict[str, list[Any]] = {}
    for index, entry in enumerate(draft.datasets):
        if not entry.has_data:
            continue
        role = question.get_role(entry.role)
        emit(
            Event(stage=f"Loading the {role.title.lower()}", fraction=0.1 + 0.3 * index / len(draft.datasets))
        )
        try:
            options = resolve_dataset_options(entry.values, role, workspace)
            data = resolve_data(entry.values, workspace)
            dataset = load_dataset(data, options, needs_contrast=role.accepts_table)
            check_options_used([(dataset, options)])
        except Exception as error:
            return emit(Event(error=to_form_error(error, workspace, index)))
        datasets_by_role.setdefault(role.name, []).append(dataset)

    def emit_progress(completed: int, total: int) -> None:
        emit(Event(stage="Analyzing", fraction=0.4 + 0.4 * completed / max(total, 1)))

    try:
        emit_progress(0, 1)
        run_workflow = getattr(speciesbridge, question.function_name)
        arguments = resolve_workflow_options(draft, workspace).to_arguments()
        arguments |= {name: each[0] if len(each) == 1 else each for name, each in datasets_by_role.items()}
        if "progress" in signature(run_workflow).parameters:
            arguments["progress"] = emit_progress
        if truth := resolve_truth(draft, workspace):
            _check_truth(truth, datasets_by_role.get("target", []), arguments.get("all_patients", False))
        result = run_workflow(arguments.pop("source"), **arguments)
        if truth:
            result = result.with_truth(truth)
        report_data = ReportData(result.tables, result.record)
        state = get_kind(report_data).get_state(report_data)
        emit(Event(stage="Writing the report", fraction=0.8, outcome=state.label, severity=state.severity))
        result.save(request.output_directory)
    except Exception as error:
        emit(Event(error=to_form_error(error, workspace)))


def _check_truth(truth: Path, targets: list[Any], all_patients: bool) -> None:
    """Raise an InputError before the analysis if `truth` cannot score it."""
    from speciesbridge.inference.outcome_evaluation import read_outcome
    from speciesbridge.preprocessing.labels import read_truth

    if len(targets) != 1:
        raise InputError(t"{Hint(truth=...)} needs exactly one human cohort.", "truth")
    try:
        if all_patients:
            read_outcome(truth, targets[0].samples)
        else:
            read_truth(truth, targets[0].expression.index)
    except InputError as error:
        raise InputError(error.message, "truth") from error


def _import_workflows() -> None:
    for question in QUESTIONS.values():
        getattr(speciesbridge, question.function_name)
    import_module("speciesbridge.report.page")


def _exit_with_parent() -> None:
    """Exit at the end of stdin, which the operating system closes even if the app is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    gc.set_threshold(100_000)  # imports allocate many objects and little garbage
    events, sys.stdout = sys.stdout.buffer, sys.stderr  # a library's output must not corrupt the events
    _import_workflows()
    if not (line := sys.stdin.buffer.readline()):  # the app stopped while this process was idle
        return
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def write_event(event: Event) -> None:
        events.write(event.model_dump_json().encode() + b"\n")
        events.flush()

    execute_request(Request.model_validate_json(line), write_event)
    gc.freeze()  # the app waits for the exit


if __name__ == "__main__":
    main()
