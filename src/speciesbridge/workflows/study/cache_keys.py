"""The cache key of each run, which changes with anything that could change its outcome."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import speciesbridge
from speciesbridge.files import compute_sha256
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.signature import Signature
from speciesbridge.storage.record import LIBRARIES

_PACKAGE_DIRECTORY = Path(speciesbridge.__file__).parent
# These packages only present outcomes, or read cohorts, whose content is hashed. A run builds its verdict
# in report/check_messages.
_UNHASHED_PACKAGES = re.compile(
    r"(cli|report(?!/check_messages)|results|storage|io/geo|workflows/comparison|workflows/study/analysis)/"
)


def hash_values(*values: object) -> str:
    """Hash values whose `repr` is deterministic."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


@cache
def hash_code() -> str:
    """Hash the package's code, its reference tables and the versions of its numerical libraries."""
    paths = (path for path in _PACKAGE_DIRECTORY.rglob("*") if path.suffix in (".py", ".arrow"))
    names = sorted(path.relative_to(_PACKAGE_DIRECTORY).as_posix() for path in paths)
    hashes = {
        name: compute_sha256(_PACKAGE_DIRECTORY / name)
        for name in names
        if not _UNHASHED_PACKAGES.match(name)
    }
    return hash_values(hashes, [version(library) for library in LIBRARIES])


def hash_cohort(cohort: Cohort | Signature) -> str:
    """Hash a cohort's content, groups and design, but not its name or paths."""
    if isinstance(cohort, Signature):
        if fit := cohort.fit_arguments:
            return hash_values(hash_cohort(fit.cohort), fit.design, cohort.contrast, fit.subject)
        return hash_values(cohort.genes.to_csv(), cohort.species, cohort.significant_only)
    return hash_values(
        hashlib.sha256(np.ascontiguousarray(cohort.expression).data).hexdigest(),
        cohort.expression.columns.tolist(),
        cohort.samples.to_csv(),
        None if cohort.library_size is None else cohort.library_size.tolist(),
        cohort.species,
        cohort.scale,
    )
