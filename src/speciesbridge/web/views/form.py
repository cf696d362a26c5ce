"""The Shiny module of one question: its datasets, its options and the start of its run."""

from collections.abc import Callable
from itertools import count

from htmltools import Tag, TagChild, tags
from shiny import Inputs, Outputs, Session, module, reactive, render, ui

from speciesbridge.errors import InputError
from speciesbridge.web.drafts import DatasetDraft, Draft, resolve_workflow_options
from speciesbridge.web.jobs import Job, JobManager
from speciesbridge.web.messages import FormError, to_form_error
from speciesbridge.web.questions import QUESTIONS, TREATMENT_ARMS, Question, Role
from speciesbridge.web.views.controls import build_alert, build_button, deduplicate_changes
from speciesbridge.web.views.dataset import DatasetState, build_dataset, serve_dataset
from speciesbridge.web.views.fields import Choices, Fields, build_advanced_fields, build_fields
from speciesbridge.web.views.results import build_progress

_BASIC_OPTIONS = ("covariates", "gene_sets", "split_by")


@module.ui
def build_form(question: Question) -> Tag:
    specs = question.get_specs()
    return tags.div(
        tags.h1(question.title),
        tags.p(question.summary, class_="lead-text"),
        [_build_role_section(role) for role in question.roles],
        tags.section(
            tags.h2("Options"),
            tags.div(build_fields(specs, _BASIC_OPTIONS), build_advanced_fields(specs, _BASIC_OPTIONS)),
            class_="options",
        ),
        tags.div(
            ui.output_ui("run_button"),
            ui.output_ui("cancel_button"),
            ui.output_ui("run_status"),
            class_="run-bar",
        ),
    )


def _build_role_section(role: Role) -> Tag:
    add_label = f"+ Add another {role.title.lower()}"
    return tags.section(
        tags.h2(role.title, None if role.is_required else tags.small("optional")),
        tags.p(role.help, class_="help"),
        tags.div(id=module.resolve_id(f"{role.name}_datasets")),
        build_button(add_label, "add_dataset", role.name, style="link") if role.is_repeatable else None,
        data_role=role.name,
    )


@module.server
def serve_form(
    input: Inputs,
    output: Outputs,
    session: Session,
    initial: Draft,
    jobs: JobManager,
    track_jobs: Callable[[], object],
    show_result: Callable[[str], None],
) -> Callable[[], Draft]:
    """Return the reactive getter of the form's values. `track_jobs` takes a dependency on every job."""
    question, workspace, numbers = QUESTIONS[initial.question], jobs.workspace, count()
    specs = question.get_specs()
    datasets: reactive.Value[dict[str, DatasetState]] = reactive.Value({}, name="datasets")
    job_id: reactive.Value[str | None] = reactive.Value(None, name="job_id")
    submitted = reactive.Value(initial, name="submitted")
    failure: reactive.Value[tuple[Draft, FormError] | None] = reactive.Value(None, name="failure")

    @reactive.calc
    def get_draft() -> Draft:
        drafts = [dataset.get_draft() for dataset in datasets().values()]
        return Draft(question=initial.question, datasets=drafts, values=fields.get_values(specs))

    @reactive.calc
    def get_error() -> FormError | None:
        """Return the error of the last attempt, until a value changes."""
        last = failure()
        return _locate_error(last[1], last[0]) if last and last[0] == get_draft() else None

    def get_field_error(name: str) -> str:
        error = get_error()
        return error.message if error and error.dataset_index is None and error.parameter == name else ""

    def list_choices(name: str) -> Choices | None:
        if specs[name].kind != "column":
            return None
        role = {"covariates": question.covariate_role, "split_by": "source"}.get(name)
        with reactive.isolate():
            roles = {key: each.get_draft().role for key, each in datasets().items()}
        previews = (each.get_preview() for key, each in datasets().items() if role in (None, roles[key]))
        columns = [column for preview in previews for column in preview.levels]
        return {column: column for column in [*columns, *(["sample"] if name == "subject" else [])]}

    def add_dataset(draft: DatasetDraft) -> None:
        key, role = f"dataset{next(numbers)}", question.get_role(draft.role)

        def get_run_error() -> FormError | None:
            error = get_error()
            is_own = (
                error and error.dataset_index is not None and list(datasets())[error.dataset_index] == key
            )
            return error if is_own else None

        is_first = all(each.get_draft().role != role.name for each in datasets().values())
        button = (
            None if is_first else build_button("Remove this dataset", "remove_dataset", key, style="link")
        )
        ui.insert_ui(build_dataset(key, role, button), f"#{session.ns(f'{role.name}_datasets')}")
        datasets.set(datasets() | {key: serve_dataset(key, role, draft.values, workspace, get_run_error)})

    fields = Fields(input, output, workspace, initial.values, get_field_error)
    fields.serve_specs(specs, question.model, list_choices)
    with reactive.isolate():
        for role in question.roles:
            for draft in [x for x in initial.datasets if x.role == role.name] or [
                DatasetDraft(role=role.name)
            ]:
                add_dataset(draft)

    @reactive.effect
    @reactive.event(input.add_dataset)
    def add_empty_dataset() -> None:
        add_dataset(DatasetDraft(role=input.add_dataset()))

    @reactive.effect
    @reactive.event(input.remove_dataset)
    async def remove_dataset() -> None:
        if (key := input.remove_dataset()) in datasets():
            datasets.set({other: dataset for other, dataset in datasets().items() if other != key})
            ui.remove_ui(f"#{session.ns(key)}-panel")
            await session.destroy(key)

    @deduplicate_changes
    def get_job() -> Job | None:
        track_jobs()
        return jobs.get_job(job_id())

    @deduplicate_changes
    def is_busy() -> bool:
        return job_id() is not None or any(dataset.is_loading() for dataset in datasets().values())

    @reactive.effect
    @reactive.event(input.run)
    def start_run() -> None:
        if is_busy():
            return
        draft, states = get_draft(), list(datasets().values())
        error = _find_dataset_error(draft, states)
        if error is None:
            try:
                resolve_workflow_options(draft, workspace)
                names = (state.get_preview().name for state in states)
                job_id.set(jobs.start_job(draft, ", ".join(filter(None, names))).id)
                submitted.set(draft)
            except (InputError, OSError) as cause:
                error = to_form_error(cause, workspace)
        failure.set((draft, error) if error else None)

    @reactive.effect
    @reactive.event(get_job, ignore_none=False)
    def handle_job_end() -> None:
        if job_id() is None or ((job := get_job()) and job.state == "running"):
            return
        job_id.set(None)
        if job is None or job.state == "canceled":  # possibly by another tab
            message = "The run was canceled." if job else "The run was deleted."
            failure.set((get_draft(), FormError(message=message)))
        elif job.state == "finished":
            show_result(job.id)
        elif job.event.error:
            # After an edit during the run, the error's dataset may no longer have that index.
            is_edited = submitted() != get_draft()
            failure.set(
                (get_draft(), FormError(message=job.event.error.message) if is_edited else job.event.error)
            )

    @render.ui
    def run_button() -> TagChild:
        return build_button("Run", "run", style="primary", disabled=is_busy())

    @render.ui
    def cancel_button() -> TagChild:
        running_id = job_id()
        return running_id and build_button("Cancel", "cancel", running_id, style="outline-secondary")

    @render.ui
    def run_status() -> TagChild:
        if job := get_job():
            return build_progress(job)
        error = get_error()
        return build_alert(error.message) if error else None

    @reactive.effect
    @reactive.event(input.cancel)
    def cancel_run() -> None:
        jobs.cancel_job(input.cancel())

    return get_draft


def _find_dataset_error(draft: Draft, states: list[DatasetState]) -> FormError | None:
    for role in QUESTIONS[draft.question].roles:
        if role.is_required and not any(each.role == role.name and each.has_data for each in draft.datasets):
            message = f"Add the {role.title.lower()}: drop in its files, or enter a GEO accession."
            return FormError(message=message, parameter=role.name)
    for index, state in enumerate(states):
        if error := state.find_error():
            return error.model_copy(update={"dataset_index": index})
        if draft.datasets[index].values and not draft.datasets[index].has_data:
            return FormError(message="This dataset has a sheet or options, but no data.", dataset_index=index)
    return None


def _locate_error(error: FormError, draft: Draft) -> FormError:
    """Assign a workflow's error to a dataset, if its parameter is the role or a group field of only one."""
    role = "source" if error.parameter in ("group", "case", *TREATMENT_ARMS) else error.parameter
    indices = [index for index, dataset in enumerate(draft.datasets) if dataset.role == role]
    if error.dataset_index is None and len(indices) == 1:
        return error.model_copy(update={"dataset_index": indices[0]})
    return error
