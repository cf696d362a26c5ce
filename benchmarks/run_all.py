"""Run the speed benchmarks, or those named, on one thread and then on all cores."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPTS = (
    "elastic_net",
    "self_training",
    "gene_tests",
    "signature",
    "enrichment",
    "meta_analysis",
    "loading",
    "workbook",
    "pseudobulk",
    "geo",
    "limma_commands",
    "features",
    "scaling",
    "app",
    "study",
)
THREAD_LIMIT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)

if __name__ == "__main__":
    failed_scripts = []
    for name in sys.argv[1:] or SCRIPTS:
        for thread_count in sorted({1, os.cpu_count()}):
            print(f"## {name}, {thread_count} thread(s)\n", flush=True)
            environment = os.environ | dict.fromkeys(THREAD_LIMIT_VARIABLES, str(thread_count))
            if subprocess.run(
                [sys.executable, Path(__file__).with_name(f"{name}.py")], env=environment
            ).returncode:
                failed_scripts.append(name)
    sys.exit(f"Failed: {', '.join(failed_scripts)}" if failed_scripts else 0)
