"""The manual's examples run and print what it shows, its links resolve, and its reference is complete."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import ROOT

import speciesbridge as sb
from speciesbridge.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"(?:<!-- (not run|output) -->\n)?^```(\S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME_COMMENT = re.compile(r"# (\S+\.toml)\n")
DEMO_COMMAND = "speciesbridge demo --out demo"  # runs once, for all pages
QUOTED_TEXT = re.compile(r"'[^']*'")
SHELL_SYNTAX = re.compile(r"[|&;<>$`*?~{(]")


def read_examples(page):
    """Return (language, code) pairs. An expected output has the language `output`."""
    return [
        (marker or language, code)
        for marker, language, code in CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
        if (marker or language) in ("python", "sh", "bash", "toml", "output")
    ]


def run_shell_example(code):
    """Return the output. Plain `speciesbridge` commands run in process, which saves their import time."""
    lines = code.replace("\\\n", " ").splitlines()
    commands = [words for line in lines if (words := shlex.split(line, comments=True))]
    if SHELL_SYNTAX.search(QUOTED_TEXT.sub("", code)) or any(
        words[0] != "speciesbridge" for words in commands
    ):
        process = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
        assert process.returncode == 0, code + process.stderr
        return process.stdout
    output = ""
    for _, *arguments in commands:
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, code + result.output
        output += result.stdout
    return output


def contains_excerpt(output, excerpt):
    """Ignore spacing and the values of numbers. `...` in `excerpt` matches any text."""
    excerpt, output = (re.sub(r"\b\d+([.,]\d+)*", "0", " ".join(text.split())) for text in (excerpt, output))
    return bool(re.search(".*".join(re.escape(part.strip()) for part in excerpt.split("...")), output))


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def list_anchors(page):
    """Return the anchor that GitHub derives from each heading."""
    headings = re.findall(r"^#+ (.+)", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_valid_link(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("docs")
    with chdir(directory):
        run_shell_example(f"{DEMO_COMMAND} --no-report")
    return directory / "demo"


@pytest.mark.parametrize("page", [page for page in PAGES if read_examples(page)], ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path, monkeypatch, capsys):
    shutil.copytree(demo, tmp_path / "demo")
    if page.name != "reports.md":  # tests/report renders every kind of report, and each takes a second
        monkeypatch.setattr("speciesbridge.report.page.render_page", lambda *arguments: "")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace, output = {}, ""
    for language, code in read_examples(page):
        match language:
            case "python":
                exec(code, namespace)
                output = capsys.readouterr().out
            case "sh" | "bash":
                output = run_shell_example(code.replace(DEMO_COMMAND, ""))
            case "output":
                assert contains_excerpt(output, code), output
            case "toml" if file_name_match := FILE_NAME_COMMENT.match(code):
                Path(file_name_match[1]).write_text(code, encoding="utf-8")


@pytest.mark.parametrize(
    ("excerpt", "expected"),
    [("Genes: 1,200\n  called", True), ("SUPPORTED ... called", True), ("Pathways: 558", False)],
)
def test_excerpt_matches_wording_but_not_numbers(excerpt, expected):
    assert contains_excerpt("SUPPORTED\nGenes: 558 called.", excerpt) == expected


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", read_prose(page))
    assert [link for link in links if not is_valid_link(page, link)] == []


def test_reference_includes_every_public_name():
    api = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert set(sb.__all__) <= set(re.findall(r"^\.\. auto\w+:: (\w+)", api, re.MULTILINE))
