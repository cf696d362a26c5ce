"""`load_result`: a validated result from a run directory."""

import tomllib
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypedDict

from pydantic import TypeAdapter, ValidationError

from speciesbridge.errors import InputError, format_items
from speciesbridge.model import records
from speciesbridge.model.prediction_record import PredictionRecord
from speciesbridge.model.replication_record import ReplicationRecord
from speciesbridge.model.treatment_record import TreatmentRecord
from speciesbridge.results.base import Result
from speciesbridge.storage.run_directory import Record, Tables, detect_corruption, read_run


class _Reference(TypedDict):
    version: str
    gives: str


# Classes are imported on use, so that loading one kind imports no dependency of another.
_RESULT_KINDS = {
    "translation": ("translation:Translation", records.TranslationRecord),
    "comparison": ("comparison:Comparison", records.ComparisonRecord),
    "treatment": ("treatment:Treatment", TreatmentRecord),
    "prediction": ("prediction:Prediction", PredictionRecord),
    "replication": ("replication:Replication", ReplicationRecord),
    "study": ("study:Study", records.StudyRecord),
}
_JSON_TYPES: dict[str, Any] = {
    "any": object,
    "number": float,
    "text": str,
    "list": list[str | float | None],
    "references": dict[str, _Reference],
}


def load_result(folder: str | Path) -> Result:
    """Load the directory of any run.

    Parameters
    ----------
    folder : path
        A directory that a command, `save` or `run_study` wrote.

    Returns
    -------
    Translation, Replication, Prediction, Comparison, Treatment or Study
        The result, which draws the same figures as the one that was saved.

    Raises
    ------
    InputError
        If the directory holds no run, or a damaged one.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
    >>> directory = sb.translate(mice).save("run", report=False)
    >>> type(sb.load_result(directory)).__name__
    'Translation'
    """
    directory = Path(folder).expanduser()
    tables, record = read_run(directory)
    with detect_corruption(directory):
        if (kind := record["kind"]) not in _RESULT_KINDS:
            raise InputError(f"{directory} holds a run of the unknown kind {kind!r}.")
        class_name, record_type = _RESULT_KINDS[kind]
        _check_type(record, record_type)
        requirements = tomllib.loads(Path(__file__).with_name("requirements.toml").read_text("utf-8"))
        for requirement in requirements.get(kind, []):
            _check_requirement(requirement, tables, record)
        result = resolve_name(f"speciesbridge.results.{class_name}")(tables, record)
        for name, subdirectory in record["directories"].items() if kind == "replication" else ():
            if not subdirectory.isidentifier():
                raise ValueError(f"{subdirectory!r} is not a subdirectory name")
            result.translations[name] = load_result(directory / subdirectory)
        _ = result.summary(), getattr(result, "verdict", None)  # these fail on inconsistent values
    return result


def _check_type(value: object, expected_type: Any, *path: str) -> None:
    try:
        TypeAdapter(expected_type).validate_python(value, strict=True)
    except ValidationError as error:
        for detail in error.errors():
            # null encodes NaN, which only a key in requirements.toml must not be.
            if path or detail["type"] != "float_type" or detail["input"] is not None:
                raise ValueError(f"{'.'.join(map(str, path + detail['loc']))}: {detail['msg']}") from error


def _check_requirement(requirement: dict[str, Any], tables: Tables, record: Record) -> None:
    if (condition := requirement.get("when")) and not record.get(condition) and condition not in tables:
        return
    for json_type, paths in requirement.get("keys", {}).items():
        for path in (path.split(".") for path in paths.split()):
            values: list[Any] = [record]
            for key in path:
                values = [item for value in values for item in (value if key == "*" else [value[key]])]
            for value in values:
                _check_type(value, _JSON_TYPES[json_type], *path)
    for name, columns in requirement.get("tables", {}).items():
        if name not in record.get("omitted", ()):
            present = {*tables[name].columns, *tables[name].index.names}
            if missing := [column for column in columns.split() if column not in present]:
                raise ValueError(f"{name}.tsv has no column {format_items(missing)}")
