"""The single page: the choice of a question, its form, the list of runs and a result."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Literal

from htmltools import HTMLDependency, Tag, TagChild, tags
from pydantic import BaseModel, ValidationError
from shiny import Inputs, Outputs, Session, reactive, render, ui

from speciesbridge import __version__
from speciesbridge.web.demo import create_demo_draft
from speciesbridge.web.drafts import Draft
from speciesbridge.web.jobs import Job, JobManager
from speciesbridge.web.messages import to_form_error
from speciesbridge.web.questions import QUESTIONS, Question
from speciesbridge.web.views.controls import build_alert, build_button, deduplicate_changes
from speciesbridge.web.views.form import build_form, serve_form
from speciesbridge.web.views.results import build_job_list, build_result

# Unused, and their inline scripts violate the security policy. A higher, empty version replaces each.
_SUPPRESSED_DEPENDENCIES = ("bootstrap-datepicker", "shiny-busy-indicators")
_DISCONNECTED_TEXT = (
    "The connection to the app was lost. Reload this page or, if the app has stopped, start it again and "
    "open its new address. Finished results, uploads and the last form are kept."
)


class _TabState(BaseModel):
    """What a browser tab stores, so that a reload loses nothing."""

    screen: Literal["questions", "form", "jobs", "result"]
    job_id: str | None
    draft: Draft | None


def build_page() -> Tag:
    questions = [
        tags.h1("What do you want to know?"),
        tags.p(
            "Every analysis starts from an animal experiment. Your files stay on this computer.",
            class_="lead-text",
        ),
        tags.div([_build_question_card(*item) for item in QUESTIONS.items()], class_="questions"),
    ]
    return ui.page_bootstrap(
        ui.head_content(
            tags.link(rel="icon", href="data:,"),
            tags.link(rel="stylesheet", href="static/app.css"),
            tags.script(src="static/app.js", defer=True),
        ),
        [HTMLDependency(name, "9999") for name in _SUPPRESSED_DEPENDENCIES],
        tags.nav(tags.strong("speciesbridge"), ui.output_ui("navigation"), tags.small(__version__)),
        tags.div(_DISCONNECTED_TEXT, id="disconnected", class_="message failure", role="alert", hidden=True),
        tags.main(
            ui.navset_hidden(
                ui.nav_panel(None, *questions, value="questions"),
                ui.nav_panel(None, tags.div(id="form"), value="form"),
                ui.nav_panel(None, tags.h1("Results"), ui.output_ui("job_list"), value="jobs"),
                ui.nav_panel(None, ui.output_ui("result"), value="result"),
                id="screens",
            ),
        ),
        title="speciesbridge",
        lang="en",
    )


def _build_question_card(name: str, question: Question) -> Tag:
    return tags.div(
        tags.h2(question.title),
        tags.p(question.summary),
        tags.p(tags.strong("You need: "), f"{question.requirement}.", class_="help"),
        tags.div(
            build_button("Start", "start", name, style="primary"),
            build_button("Load the demo", "load_demo", name, style="outline-secondary"),
            ui.output_ui(f"{name}_saved_form"),
            class_="actions",
        ),
        class_="question",
        data_question=name,
    )


def serve_page(jobs: JobManager, input: Inputs, output: Outputs, session: Session) -> None:
    screen = reactive.Value("questions", name="screen")
    form_numbers = count()
    shown_job_id: reactive.Value[str | None] = reactive.Value(None, name="shown_job_id")
    form: reactive.Value[tuple[str, Callable[[], Draft]] | None] = reactive.Value(None, name="form")

    track_jobs = _subscribe_to_jobs(session, jobs)

    def get_draft() -> Draft | None:
        current = form()
        return current[1]() if current else None

    def show_result(job_id: str) -> None:
        shown_job_id.set(job_id)
        screen.set("result")

    def show_own_result(job_id: str) -> None:
        if screen() == "form":
            show_result(job_id)

    async def open_form(draft: Draft) -> None:
        previous, key = form(), f"form{next(form_numbers)}"
        ui.remove_ui("#form > *")
        ui.insert_ui(build_form(key, QUESTIONS[draft.question]), "#form")
        form.set((key, serve_form(key, draft, jobs, track_jobs, show_own_result)))
        screen.set("form")
        if previous:
            await session.destroy(previous[0])

    @reactive.effect
    def switch_screen() -> None:
        ui.update_navset("screens", screen())

    @reactive.effect
    @reactive.event(input.navigate)
    def handle_navigation() -> None:
        screen.set(input.navigate())

    @reactive.effect
    @reactive.event(input.start)
    async def start_question() -> None:
        await open_form(Draft(question=input.start()))

    @reactive.effect
    @reactive.event(input.load_demo)
    async def load_demo() -> None:
        notification = ui.notification_show("Simulating the demo's data…", duration=None)
        try:
            draft = await asyncio.to_thread(create_demo_draft, input.load_demo(), jobs.workspace)
            jobs.forms.demo_upload_ids |= draft.list_upload_ids(jobs.workspace)
            await open_form(draft)
        except OSError as error:
            ui.notification_show(to_form_error(error, jobs.workspace).message, duration=None, type="error")
        ui.notification_remove(notification)

    @reactive.effect
    @reactive.event(input.edit_job)
    async def edit_job() -> None:
        if job := jobs.get_job(input.edit_job()):
            await open_form(job.draft)

    @reactive.effect
    @reactive.event(input.open_job)
    def open_job() -> None:
        show_result(input.open_job())

    @reactive.effect
    @reactive.event(input.restore_state)
    async def restore_state() -> None:
        with suppress(ValidationError):  # another version may have stored it
            state = _TabState.model_validate_json(input.restore_state())
            if state.draft:
                await open_form(state.draft)
            shown_job_id.set(state.job_id)
            screen.set(state.screen)

    @reactive.effect(priority=-1)
    async def store_state() -> None:
        state = _TabState.model_construct(screen=screen(), job_id=shown_job_id(), draft=get_draft())  # type: ignore[arg-type]
        if state.draft or state.screen != "questions":
            await session.send_custom_message("store_state", {"state": state.model_dump_json()})

    @reactive.effect
    def prepare_worker() -> None:
        if screen() == "form" and (draft := get_draft()) and draft.has_data:
            jobs.prepare_worker()

    @deduplicate_changes
    def get_link_labels() -> dict[str, str]:
        track_jobs()
        running_count, draft = jobs.count_running_jobs(), get_draft()
        labels = {"questions": "New analysis", **({"form": QUESTIONS[draft.question].title} if draft else {})}
        return labels | {"jobs": f"Results ({running_count} running)" if running_count else "Results"}

    @render.ui
    def navigation() -> TagChild:
        active = "jobs" if screen() == "result" else screen()
        return [
            build_button(label, "navigate", name, style="link active" if name == active else "link")
            for name, label in get_link_labels().items()
        ]

    @deduplicate_changes
    def get_shown_job() -> Job | None:
        track_jobs()
        return jobs.get_job(shown_job_id())

    @render.ui
    def result() -> TagChild:
        if job := get_shown_job():
            return build_result(job, jobs)
        return build_alert("This run was deleted.") if shown_job_id() else None

    _serve_job_list(input, jobs, track_jobs)
    _serve_saved_forms(session, jobs, screen, get_draft, open_form)


def _subscribe_to_jobs(session: Session, jobs: JobManager) -> Callable[[], int]:
    """Return the reactive getter of `jobs.version`. Polling would keep the server and the browser busy."""
    version = reactive.Value(jobs.version, name="version")
    task = reactive.ExtendedTask(jobs.wait_for_change)
    session.on_ended(task.cancel)

    @reactive.effect(priority=2)
    def update_version() -> None:
        if (status := task.status()) in ("initial", "success"):
            with reactive.isolate():
                if status == "success":
                    version.set(task.value())
                task.invoke(version())

    return version.get


def _serve_saved_forms(
    session: Session,
    jobs: JobManager,
    get_screen: Callable[[], str],
    get_draft: Callable[[], Draft | None],
    open_form: Callable[[Draft], Awaitable[None]],
) -> None:
    forms, get_changed_draft = jobs.forms, deduplicate_changes(get_draft)

    def close_form() -> None:
        forms.open_drafts.pop(session.id, None)

    session.on_ended(close_form)

    @reactive.effect
    def save_form() -> None:
        if draft := get_changed_draft():
            forms.open_drafts[session.id] = draft
            if draft.has_data and all(job.draft != draft for job in jobs.list_jobs()):
                forms.save_draft(draft)

    def serve_button(question: str) -> None:
        @session.output(id=f"{question}_saved_form")
        @render.ui
        def render_button() -> TagChild:
            if get_screen() == "questions" and forms.load_draft(question):
                return build_button("Continue the last form", "continue_form", question, style="link")
            return None

    for question in QUESTIONS:
        serve_button(question)

    @reactive.effect
    @reactive.event(session.input.continue_form)
    async def continue_form() -> None:
        if (question := session.input.continue_form()) in QUESTIONS and (draft := forms.load_draft(question)):
            await open_form(draft)


def _serve_job_list(input: Inputs, jobs: JobManager, track_jobs: Callable[[], object]) -> None:
    @render.ui
    def job_list() -> TagChild:
        track_jobs()
        return build_job_list(jobs.list_jobs())

    @reactive.effect
    @reactive.event(input.cancel_job)
    def cancel_job() -> None:
        jobs.cancel_job(input.cancel_job())

    @reactive.effect
    @reactive.event(input.delete_job)
    def delete_job() -> None:
        jobs.delete_job(input.delete_job())
