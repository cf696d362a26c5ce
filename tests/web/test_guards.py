"""Access control and limits, against the app's own loopback server."""

import os
import socket
import stat
import subprocess
import sys

import pytest
from click.testing import CliRunner
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from speciesbridge.cli import main

PATHS = ["/", "/static/app.js", "/vega.js", "/runs/x/report.html", "/uploads", "/missing"]


def upload_files(app, names):
    parts = [
        f'--x\r\nContent-Disposition: form-data; name="files"; filename="{x}"\r\n\r\na,b\r\n' for x in names
    ]
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    return app.send_request("/uploads", headers, "POST", ("".join(parts) + "--x--\r\n").encode())


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%C3%A9"])
def test_request_without_token_is_refused(app, path, query):
    response = app.send_request(path + query, {"Cookie": app.cookie[:-1]})
    assert (response.status, response.getheader("set-cookie")) == (403, None)


def test_token_sets_cookie_that_authorizes_requests(app):
    response = app.send_request(f"/?token={app.token}", {"Cookie": ""})
    assert response.getheader("set-cookie") == f"{app.cookie}; Path=/; HttpOnly; SameSite=Strict"
    assert app.token.encode() not in response.content
    response = app.send_request("/static/app.js")
    assert response.status == 200
    assert response.getheader("content-security-policy").startswith("default-src 'self';")
    assert response.getheader("cache-control") == "no-store"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.invalid"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_host_or_origin_is_refused_despite_token(app, headers):
    response = app.send_request(f"/?token={app.token}", headers)
    assert (response.status, response.getheader("set-cookie")) == (403, None)


def test_cookie_does_not_authorize_page_on_another_port(app):
    assert app.send_request("/", {"Sec-Fetch-Site": "same-site"}).status == 403


def test_websocket_needs_token_and_origin(app):
    def open_websocket(origin, cookie):
        url = f"ws://127.0.0.1:{app.port}/websocket/"
        return connect(
            url, origin=origin, additional_headers={"Cookie": cookie}, proxy=None, open_timeout=180
        )

    with open_websocket(app.origin, app.cookie) as websocket:
        assert "sessionId" in websocket.recv(180)
    for origin, cookie in [(app.origin, "a=b"), ("http://example.invalid", app.cookie)]:
        with pytest.raises(InvalidStatus, match="403"), open_websocket(origin, cookie):
            pass


@pytest.mark.parametrize(
    "path",
    [
        "/static/../server.py",
        "/static/%2e%2e/server.py",
        "/runs/../report.html",
        "/app.lock",
        "/session/a/upload/b",
    ],
)
def test_other_files_are_not_served(app, path):
    assert app.send_request(path).status == 404


def test_upload_past_limit_is_refused_before_its_body(app):
    response = app.send_request("/uploads", {"Content-Length": str(10**10)}, "POST")
    assert response.status == 413
    assert b"limit of 5 MB" in response.content
    assert app.send_request(f"/uploads/refusal/{10**10}").content == response.content
    assert app.send_request("/uploads/refusal/1000").content == b""
    assert app.send_request("/uploads", {"Transfer-Encoding": "chunked"}, "POST").status == 411


def test_upload_names_stay_in_private_directory(app):
    upload_id = upload_files(app, ["../../a.csv", "..", ".hidden"]).content.decode()
    files = list((app.data_directory / "uploads" / upload_id).glob("*/*"))
    assert sorted(path.name for path in files) == ["a.csv", "file", "hidden"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE(app.data_directory.stat().st_mode) == 0o700


def test_upload_with_repeated_names_is_refused(app):
    response = upload_files(app, ["a/quant.sf", "b/quant.sf"])
    assert response.status == 400
    assert b"not unique" in response.content


def test_data_directory_of_running_app_is_refused(app):
    result = invoke_app_command("--data-directory", app.data_directory)
    assert (result.exit_code, "Another instance" in result.output) == (2, True)


def test_port_in_use_is_reported(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = invoke_app_command("--data-directory", tmp_path, "--port", listener.getsockname()[1])
    assert (result.exit_code, "is in use" in result.output) == (2, True)


def test_unrelated_directory_is_not_adopted(tmp_path):
    (tmp_path / "temporary").mkdir()
    (tmp_path / "temporary" / "notes.txt").touch()
    result = invoke_app_command("--data-directory", tmp_path)
    assert (result.exit_code, "not created by the app" in result.output) == (2, True)
    assert (tmp_path / "temporary" / "notes.txt").exists()


def test_other_commands_import_no_web_framework():
    code = "import sys, speciesbridge.cli; print({'shiny', 'starlette', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def invoke_app_command(*options):
    umask = os.umask(0o022)
    try:
        return CliRunner().invoke(main, ["app", "--no-browser", *map(str, options)])
    finally:
        os.umask(umask)
