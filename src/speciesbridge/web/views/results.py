"""The list of runs, and the page of one result."""

import json

from htmltools import Tag, TagChild, TagList, tags

from speciesbridge.storage.run_directory import RECORD_FILE
from speciesbridge.web.jobs import Job, JobManager
from speciesbridge.web.questions import QUESTIONS
from speciesbridge.web.routes import REPORT_SANDBOX
from speciesbridge.web.views.controls import build_alert, build_button

_DELETION_QUESTION = (
    "Delete the run of {job.started:%Y-%m-%d %H:%M} on {job.title}, with the uploaded files that no other "
    "run uses? This cannot be undone."
)
_EXPLANATION_BY_STATE = {"interrupted": "The app stopped before this run ended."}


def build_progress(job: Job) -> Tag:
    return tags.div(
        tags.progress(value=str(job.event.fraction), max="1"),
        tags.span(f"{job.event.stage}…"),
        class_="job-progress",
    )


def build_job_list(jobs: list[Job]) -> Tag:
    if not jobs:
        return tags.p("There are no runs yet.", class_="empty")
    header = tags.tr([tags.th(title) for title in ("Analysis", "Started", "Status", "")])
    return tags.table(
        tags.thead(header), tags.tbody([_build_job_row(job) for job in jobs]), class_="table jobs"
    )


def build_result(job: Job, jobs: JobManager) -> TagChild:
    directory, url = jobs.get_run_directory(job), f"runs/{job.id}"
    try:
        command = json.loads((directory / RECORD_FILE).read_bytes())["command"]
    except OSError, ValueError, KeyError:
        return build_alert(f"The run directory {directory} was moved, deleted or damaged.")
    link_class = "btn btn-outline-secondary"
    return TagList(
        tags.div(
            tags.div(tags.h1(QUESTIONS[job.draft.question].title), tags.div(job.title, class_="help")),
            tags.div(
                tags.a(
                    "Download workbook",
                    href=f"{url}/results.xlsx",
                    download=f"{job.id}.xlsx",
                    class_=link_class,
                ),
                tags.a(
                    "Download zip", href=f"{url}/results.zip", download=f"{job.id}.zip", class_=link_class
                ),
                tags.a("Open in a new tab", href=f"{url}/report.html", target="_blank", class_=link_class),
                build_button("Edit and run again", "edit_job", job.id, style="outline-secondary"),
                class_="actions",
            ),
            class_="result-header",
        ),
        tags.div(id="download-status", role="status"),
        tags.details(
            tags.summary("Command and run directory"),
            tags.p("This command repeats the run from the uploaded files, which are kept.", class_="help"),
            tags.pre(command, id="command"),
            tags.p("The results are in ", tags.code(str(directory)), class_="help"),
        ),
        tags.iframe(src=f"{url}/report.html", sandbox=REPORT_SANDBOX, title="Report"),
    )


def _build_job_row(job: Job) -> Tag:
    if job.state == "running":
        status: TagChild = build_progress(job)
        buttons = [build_button("Cancel", "cancel_job", job.id, style="link")]
    else:
        label, severity = job.state.capitalize(), "failure" if job.state == "failed" else "neutral"
        buttons = [
            build_button("Edit", "edit_job", job.id, style="link"),
            build_button(
                "Delete", "delete_job", job.id, style="link", confirmation=_DELETION_QUESTION.format(job=job)
            ),
        ]
        if job.state == "finished":
            label, severity = job.event.outcome or label, job.event.severity
            buttons.insert(0, build_button("Open", "open_job", job.id, style="primary"))
        explanation = job.event.error.message if job.event.error else _EXPLANATION_BY_STATE.get(job.state)
        status = TagList(tags.span(label, class_=f"state {severity}"), tags.div(explanation, class_="help"))
    return tags.tr(
        tags.td(tags.strong(QUESTIONS[job.draft.question].title), tags.div(job.title, class_="help")),
        tags.td(f"{job.started:%Y-%m-%d %H:%M}", class_="text-nowrap"),
        tags.td(status),
        tags.td(buttons, class_="text-end text-nowrap"),
        data_job=job.id,
    )
