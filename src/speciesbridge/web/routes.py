"""The HTTP endpoints beside Shiny's: uploads, reports and downloads."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.report.style import VEGA_BUNDLE_PATH
from speciesbridge.results.base import REPORT_FILE
from speciesbridge.web.jobs import JobManager
from speciesbridge.web.messages import to_form_error

# Without allow-same-origin, a report's scripts can read neither the app's page nor its endpoints.
REPORT_SANDBOX = "allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox"


def create_routes(jobs: JobManager, max_upload_bytes: int) -> list[Route]:
    workspace = jobs.workspace

    def check_upload_size(byte_count: int) -> None:
        if byte_count > max_upload_bytes:
            raise HTTPException(
                413,
                f"This upload exceeds the limit of {max_upload_bytes // 10**6:,} MB. Compress it with gzip, "
                "or start the app with a higher --max-upload-mb.",
            )
        # The request is spooled to a temporary file, and then copied.
        if 2 * byte_count > (free_bytes := shutil.disk_usage(workspace.temporary).free):
            raise HTTPException(
                507,
                f"This upload needs {2 * byte_count / 10**6:,.1f} MB, and the disk that holds "
                f"{workspace.directory} has {free_bytes / 10**6:,.1f} MB left. Free some space.",
            )

    def send_upload_refusal(request: Request) -> Response:
        """Respond with the reason to refuse an upload, if any. A browser reads no response while it sends."""
        try:
            check_upload_size(request.path_params["byte_count"])
        except HTTPException as refusal:
            return PlainTextResponse(refusal.detail)
        return PlainTextResponse("")

    async def receive_upload(request: Request) -> Response:
        """Store the files of a multipart request, and respond with the upload's identifier."""
        # The server reads no more than the declared length, so the body is not needed for the refusal.
        if "transfer-encoding" in request.headers or "content-length" not in request.headers:
            raise HTTPException(411, "An upload needs a Content-Length header.")
        check_upload_size(int(request.headers["content-length"]))
        try:
            async with request.form(max_files=limits.MAX_FILES, max_fields=0) as form:
                files = [
                    (x.filename or "", x.file) for x in form.getlist("files") if isinstance(x, UploadFile)
                ]
                return PlainTextResponse(await run_in_threadpool(workspace.save_upload, files))
        except ClientDisconnect:
            raise HTTPException(400, "The upload was interrupted.") from None
        except (InputError, OSError) as error:
            status = 400 if isinstance(error, InputError) else 507
            raise HTTPException(status, to_form_error(error, workspace).message) from error

    def get_run_directory(request: Request) -> Path:
        job = jobs.get_job(request.path_params["job_id"])
        if job is None or not (jobs.get_run_directory(job) / REPORT_FILE).is_file():
            raise HTTPException(404, "There is no such result. It may have been deleted.")
        return jobs.get_run_directory(job)

    def send_report(request: Request) -> Response:
        policy = (
            f"sandbox {REPORT_SANDBOX}; frame-ancestors 'self'"  # the report's own policy forbids requests
        )
        return FileResponse(
            get_run_directory(request) / REPORT_FILE, headers={"content-security-policy": policy}
        )

    def send_export(request: Request, suffix: str, write_export: Callable[[Path, Path], object]) -> Response:
        run_directory, staging = get_run_directory(request), Path(tempfile.mkdtemp(dir=workspace.temporary))
        path = staging / f"{run_directory.name}{suffix}"
        try:
            write_export(run_directory, path)
            (run_directory / REPORT_FILE).stat()  # a deletion during the export may have omitted files
        except (InputError, OSError) as error:
            shutil.rmtree(staging)
            get_run_directory(request)
            raise HTTPException(500, to_form_error(error, workspace).message) from error
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, staging))

    return [
        Route("/uploads", receive_upload, methods=["POST"]),
        Route("/uploads/refusal/{byte_count:int}", send_upload_refusal),
        Route("/runs/{job_id}/report.html", send_report),
        Route("/runs/{job_id}/results.zip", lambda request: send_export(request, ".zip", _write_zip)),
        Route("/runs/{job_id}/results.xlsx", lambda request: send_export(request, ".xlsx", _write_workbook)),
        Route("/vega.js", lambda _: FileResponse(VEGA_BUNDLE_PATH, media_type="text/javascript")),
        # Shiny's own upload endpoint has no size limit, and the app needs none of its session endpoints.
        Route("/session/{path:path}", PlainTextResponse("Not Found", 404)),
    ]


def _write_zip(run_directory: Path, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member in sorted(run_directory.rglob("*")):
            archive.write(member, member.relative_to(run_directory.parent))


def _write_workbook(run_directory: Path, path: Path) -> None:
    from speciesbridge.results.loading import load_result

    load_result(run_directory).to_excel(path)
