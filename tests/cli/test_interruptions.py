"""Commands that are terminated, or whose writes fail."""

import errno
import os
import signal
import tarfile
import tempfile

import pytest
from click.testing import CliRunner

from speciesbridge.cli import main
from speciesbridge.io import archives


def raise_full_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("fail", "status", "message"),
    [
        (lambda _: signal.raise_signal(signal.SIGTERM), 143, "Terminated by SIGTERM"),
        (raise_full_disk, 2, "No space left on device. Not saved"),
    ],
)
def test_failed_signature_leaves_no_file(input_files, tmp_path, monkeypatch, fail, status, message):
    monkeypatch.chdir(input_files)
    monkeypatch.setattr(os, "fsync", fail)
    arguments = ["mouse_counts.tsv", "--samples", "mouse_samples.tsv", "--out", str(tmp_path / "genes.tsv")]
    result = CliRunner().invoke(main, ["signature", *arguments])
    assert (result.exit_code, message in result.output, list(tmp_path.iterdir())) == (status, True, [])


def test_full_temporary_directory_is_named_instead_of_the_input(input_files, tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "mice.tar", "w") as archive:
        archive.add(input_files / "mouse_counts.tsv", "counts.tsv")
    monkeypatch.setattr(archives, "_iterate_tar", raise_full_disk)
    result = CliRunner().invoke(main, ["inspect", str(tmp_path / "mice.tar")])
    assert (result.exit_code, f"{tempfile.gettempdir()}, which TMPDIR" in result.output) == (2, True)
