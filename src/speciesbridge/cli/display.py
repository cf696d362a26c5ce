"""What the commands print."""

import shutil
import sys
import textwrap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from speciesbridge.results.base import Result


@contextmanager
def open_progress_bar(title: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (completed, total). The bar shows on a terminal, after one second."""
    if not sys.stderr.isatty():
        yield lambda completed, total: None
        return
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # its default lock starts multiprocessing's resource tracker
    with tqdm(desc=title, unit=unit, delay=1, leave=False) as bar:

        def update_progress(completed: int, total: int) -> None:
            bar.total = total
            bar.update(completed - bar.n)

        yield update_progress


def print_result(result: Result, output_directory: Path) -> None:
    """Print a saved result's summary, then what was assumed or repaired while loading its inputs."""
    from speciesbridge.report.summaries.datasets import describe_loading_notes

    # The notes of a study's many cohorts would be longer than its summary.
    notes = [] if result.record["kind"] == "study" else describe_loading_notes(result.record)
    summary = result.summary()
    new_notes = [note for note in notes if note.removeprefix("Loading ") not in summary]
    print_summary("\n".join([summary, *new_notes]), output_directory)


def print_summary(summary: str, output_directory: Path) -> None:
    """Print a summary wrapped to the terminal, and where the results are."""
    width = max(shutil.get_terminal_size((110, 24)).columns, 90)
    for line in summary.splitlines():
        click.echo(
            textwrap.fill(
                line, width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
            )
        )
    report = output_directory / "report.html"
    click.echo(f"\nSaved in {output_directory}" + (f". Open {report}" if report.exists() else ""))
