import http.client
import os
import re
import subprocess
import sys
import uuid
from contextlib import ExitStack, closing
from unittest import mock

import pytest
from geo_server import GeoServer

from speciesbridge.datasets.simulation import simulate_pair

TIMEOUT_SECONDS = 180
MAX_UPLOAD_MB = 5


class AppProcess:
    """`speciesbridge app` on a free loopback port, and an HTTP client for it."""

    def __init__(self, data_directory, working_directory, environment):
        self.data_directory, self.log_path = data_directory, working_directory / f"{uuid.uuid4().hex}.log"
        options = ["--no-browser", "--data-directory", data_directory, "--max-upload-mb", str(MAX_UPLOAD_MB)]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "speciesbridge", "app", *options],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=working_directory,
                env=environment,
            )
        match = re.search(r"(http://127\.0\.0\.1:(\d+))/\?token=(\S+)", self.process.stdout.readline())
        assert match, self.log_path.read_text()
        self.url, self.origin, self.port, self.token = match[0], match[1], int(match[2]), match[3]
        self.cookie = f"speciesbridge_{self.port}={self.token}"

    def send_request(self, path, headers=None, method="GET", body=None):
        """Send the token's cookie unless `headers` replaces it. The response's body is in `content`."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, TIMEOUT_SECONDS)) as connection:
            connection.request(method, path, body, {"Cookie": self.cookie} | (headers or {}))
            response = connection.getresponse()
            response.content = response.read()
        return response

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(scope="session")
def small_pair():
    return simulate_pair(genes=700, humans=(24, 16), seed=3)


@pytest.fixture(scope="session")
def geo():
    """A GEO server that only the apps use, through `environment`, so that other tests are unaffected."""
    with ExitStack() as stack:
        with mock.patch.dict(os.environ):
            server = stack.enter_context(GeoServer())
            server.environment = dict(os.environ)
        yield server


@pytest.fixture(scope="session")
def start_app(geo, tmp_path_factory):
    """Return a function that starts an app. Its working directory has a file named like an accession."""
    working_directory, apps = tmp_path_factory.mktemp("working"), []
    (working_directory / "GSE404").write_text("gene,a,b\nTP53,1,2\n")

    def start(data_directory):
        apps.append(AppProcess(data_directory, working_directory, geo.environment))
        return apps[-1]

    yield start
    for app in apps:
        if app.process.poll() is None:
            app.kill()
    assert [app.log_path.read_text() for app in apps] == [""] * len(apps)


@pytest.fixture(scope="session")
def app(start_app, tmp_path_factory):
    return start_app(tmp_path_factory.mktemp("app") / "data")


@pytest.fixture
def workspace(tmp_path):
    from speciesbridge.web.workspace import open_workspace

    umask = os.umask(0o022)
    with open_workspace(tmp_path / "data") as workspace:
        yield workspace
    os.umask(umask)


@pytest.fixture
def save_file(workspace):
    """Return a function that stores a file as an upload and returns its identifier."""

    def save(path):
        with path.open("rb") as file:
            return workspace.save_upload([(path.name, file)])

    return save
