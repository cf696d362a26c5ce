"""The time and peak memory of every workflow's command, at the usual size and at ten times the samples.

Each command runs once, with its report. Memory is the peak resident size as a multiple of the larger human
matrix in float64: in all, and above the peak at the usual size, which is mostly the libraries.
At the default size, it takes about eight CPU minutes.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from simulated_files import GENE_COUNT
from timing import print_table, run_command
from workflow_tasks import build_tasks, write_task_inputs

WORKFLOWS = (
    "translate",
    "translate, two targets",
    "translate, a reference",
    "translate, no target",
    "compare",
    "signature",
    "treatment",
    "inspect",
    "study",
)
# A child's peak memory includes its parent's size at the fork, so a small process starts the command.
LAUNCHER_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes)
"""


def measure_task(task):
    """Return the wall seconds, CPU seconds and peak bytes of the command."""
    return map(float, run_command(sys.executable, "-c", LAUNCHER_SCRIPT, *task.build_command()).split())


def measure_workflows(root, usual_count, names):
    usual_tasks, large_tasks = (
        build_tasks(write_task_inputs(root / str(count), count)) for count in (usual_count, 10 * usual_count)
    )
    matrix_bytes = 10 * usual_count * GENE_COUNT * 8
    for name in names:
        usual_wall, usual_cpu, usual_peak = measure_task(usual_tasks[name])
        wall, cpu, peak = measure_task(large_tasks[name])
        memory = round(peak / 2**20), peak / matrix_bytes, (peak - usual_peak) / matrix_bytes
        yield name, usual_wall, wall, wall / usual_wall, cpu / usual_cpu, *memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--humans", type=int, default=600, help="the usual size (default: %(default)s)")
    parser.add_argument("--only", nargs="+", default=WORKFLOWS, metavar="TASK", help="see workflow_tasks.py")
    arguments = parser.parse_args()
    header = ["Command", f"{arguments.humans:,} humans (s)", f"{10 * arguments.humans:,} humans (s)", "Ratio"]
    header += ["Ratio of CPU time", "Peak (MiB)", "Peak / matrix", "Peak above the usual size's / matrix"]
    with tempfile.TemporaryDirectory() as root:
        print_table(header, measure_workflows(Path(root), arguments.humans, arguments.only))
