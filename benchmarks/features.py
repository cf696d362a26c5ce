"""Every workflow from the command line and from Python; the exports; and what a first run costs.

The inputs are counts of 20,000 genes. A command's time includes its imports. The API reads and writes the
same files, with the imports done. "Reading" is a process that only reads the two matrices with pandas.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import pandas as pd
from simulated_files import COMMAND, build_pair_command, create_output_path, load_pair, read_with_pandas
from timing import measure_alternately, measure_seconds, print_table, run_command
from workflow_tasks import build_tasks, write_task_inputs

import speciesbridge as sb


def measure_task(task):
    return measure_alternately(lambda: run_command(*task.build_command()), task.call_api, repeats=2)


def measure_tasks(directory, sample_count, names):
    tasks, reading_seconds = build_tasks(directory), measure_seconds(partial(read_with_pandas, directory))
    for name in names or tasks:
        command, api = measure_task(tasks[name])
        yield name, sample_count, command.wall, command.wall / reading_seconds, api.wall


def measure_exports(directory, sample_count):
    """Time the API's operations on a result, against pandas where it has an equivalent."""
    create_path = partial(create_output_path, directory)
    result = sb.translate(*load_pair(directory))
    run_directory = result.save(create_path(), report=False)

    def write_workbook_with_pandas():
        with pd.ExcelWriter(create_path(".xlsx")) as workbook:
            for name, table in result.tables.items():
                table.to_excel(workbook, sheet_name=name)

    for name, function, baseline_function in (
        (
            "load_result",
            partial(sb.load_result, run_directory),
            lambda: [pd.read_csv(path, sep="\t") for path in run_directory.glob("*.tsv")],
        ),
        ("to_excel", lambda: result.to_excel(create_path(".xlsx")), write_workbook_with_pandas),
    ):
        own, baseline = measure_alternately(function, baseline_function, repeats=2)
        yield name, sample_count, own.wall, baseline.wall / own.wall
    yield "to_anndata", sample_count, measure_seconds(result.to_anndata), ""
    figure_seconds = measure_seconds(lambda: result.figure("volcano").save(create_path(".png")), 2)
    yield "volcano as PNG", sample_count, figure_seconds, ""


def measure_startup(directory):
    yield "`--help`", measure_seconds(partial(run_command, *COMMAND, "--help"), 5)
    yield "`import pandas`", measure_seconds(partial(run_command, sys.executable, "-c", "import pandas"), 5)
    yield (
        "`demo`",
        measure_seconds(lambda: run_command(*COMMAND, "demo", "--out", create_output_path(directory))),
    )
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(create_output_path(directory))):
        for state in ("empty", "filled"):
            command = build_pair_command("translate", directory, "--no-report", "--method", "ssnn")
            yield (
                f"`translate --method ssnn`, numba's cache {state}",
                measure_seconds(partial(run_command, *command), 1),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--humans", type=int, nargs="+", default=[60, 600], help="default: %(default)s")
    parser.add_argument("--only", nargs="+", metavar="TASK", help="these tasks of workflow_tasks.py alone")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        directories = {count: write_task_inputs(Path(root, str(count)), count) for count in arguments.humans}
        print_table(
            ["Command", "Humans", "CLI (s)", "CLI / reading", "API (s)"],
            (
                row
                for count, each in directories.items()
                for row in measure_tasks(each, count, arguments.only)
            ),
        )
        if not arguments.only:
            print_table(
                ["From Python", "Humans", "Seconds", "Times faster than pandas"],
                measure_exports(directories[max(directories)], max(directories)),
            )
            print_table(["Command", "Seconds"], measure_startup(directories[min(directories)]))
