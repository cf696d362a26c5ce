"""The `Origin` and the log messages of a loaded cohort or signature."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from speciesbridge.files import compute_sha256, to_path
from speciesbridge.model.options import Options
from speciesbridge.model.records import IN_MEMORY, Origin
from speciesbridge.preprocessing.groups import to_string_list

log = logging.getLogger("speciesbridge")


def hash_values(values: np.ndarray) -> str:
    """Hash an array in C order, which identifies data that has no file."""
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


def hash_files(files: Iterable[Path], options: Options) -> dict[str, str]:
    """Hash `files` and those in `options`, by name or, if two have one name, by path."""
    option_files = (getattr(options, name) for name in options.get_specs())
    hashes: dict[str, str] = {}
    for path in dict.fromkeys([*files, *(file for file in option_files if isinstance(file, Path))]):
        hashes[str(path) if path.name in hashes else path.name] = compute_sha256(path)
    return hashes


def build_origin(data: Any, options: Options, hashes: dict[str, str]) -> Origin:
    """Record the input and the options that were given, in a form that JSON can store."""
    arguments: dict[str, Any] = {}
    for name, spec in options.get_specs().items():
        value = getattr(options, name)
        if value is None or value is False or (spec.repeatable and not value):
            continue
        if spec.kind == "file":
            arguments[name] = str(value) if isinstance(value, Path) else IN_MEMORY
        elif spec.kind == "conditions":
            arguments[name] = {str(column): to_string_list(values) for column, values in value.items()}
        elif spec.kind == "flag":
            arguments[name] = value
        else:
            arguments[name] = to_string_list(value) if spec.repeatable else str(value)
    return Origin(data=str(data) if to_path(data) else None, options=arguments, sha256=hashes)


def log_loading(name: str, summary: str, notes: Iterable[str]) -> None:
    log.info(f"{name}: {summary}")
    for note in notes:
        log.info(f"{name}: {note}", extra={"is_loading_note": True})
