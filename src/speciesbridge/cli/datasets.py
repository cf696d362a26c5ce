"""`--source` and `--target` with their options, and the cohorts or signatures that they describe."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from speciesbridge.cli.options import (
    Decorator,
    combine_decorators,
    declare_model_options,
    declare_single_option,
    parse_model_options,
)
from speciesbridge.errors import InputError
from speciesbridge.hints import HintFormatter, format_flags, format_message
from speciesbridge.model.dataset_options import DatasetOptions, format_toml
from speciesbridge.model.load_options import GROUP_OPTIONS

if TYPE_CHECKING:
    from speciesbridge.workflows.dataset_tables import DatasetTable
    from speciesbridge.workflows.inputs import Source


def declare_dataset_options(*, is_target_required: bool) -> Decorator:
    """Declare `--source`, `--sources`, `--target` and the options of each role."""
    source_help = (
        "Labelled animal data or a results table: a file or GEO accession. Repeatable, with each "
        "--source-... option given once for all or once for each. Or one source with options of its own: "
        """'{data="mice.csv", samples="sheet.csv", case="KO"}'."""
    )
    sources_help = "A TOML file with a [cohorts.NAME] table for each source, as in a study."
    target_help = "Human data: a file or GEO accession. Repeatable, like --source."
    return combine_decorators(
        [
            click.option("--source", multiple=True, metavar="DATA", help=source_help),
            declare_single_option("--sources", metavar="FILE", help=sources_help),
            declare_model_options(DatasetOptions, "source", bare_names=("samples", *GROUP_OPTIONS)),
            click.option(
                "--target", multiple=True, required=is_target_required, metavar="DATA", help=target_help
            ),
            declare_model_options(DatasetOptions, "target"),
        ]
    )


def load_datasets(
    values: Mapping[str, Any], *, is_target_labeled: bool = False
) -> tuple[list[Source], list[Source]]:
    """Load the sources and the targets of `declare_dataset_options`."""
    if not values["source"] and not values["sources"]:
        raise click.UsageError("Missing option '--source'.")
    _check_options_apply(values, "target", values["target"])
    sources = load_role(values, "source", values["source"])
    if values["sources"]:
        from speciesbridge.workflows.dataset_tables import read_source_file

        sources += [_load_table(table, True) for table in read_source_file(Path(values["sources"]))]
    return sources, load_role(values, "target", values["target"], needs_contrast=is_target_labeled)


def load_role(
    values: Mapping[str, Any], role: str, arguments: Sequence[str], *, needs_contrast: bool = True
) -> list[Source]:
    """Load each path, accession or inline table in `arguments`. Only a table ignores `--ROLE-...` options."""
    from speciesbridge.signatures.datasets import check_options_used, load_dataset

    _check_options_apply(values, role, arguments)
    format_hint = partial(format_flags, prefix=f"{role}-" if role else "")
    path_count = sum(not _is_inline_table(argument) for argument in arguments)
    datasets: list[Source] = []
    loaded: list[tuple[Source, DatasetOptions]] = []
    for argument in arguments:
        if _is_inline_table(argument):
            from speciesbridge.workflows.dataset_tables import parse_inline_table

            datasets.append(_load_table(parse_inline_table(argument), needs_contrast))
            continue
        with _format_errors(format_hint):
            options = parse_model_options(DatasetOptions, values, role, len(loaded), path_count)
            loaded.append((load_dataset(argument, options, needs_contrast=needs_contrast), options))
        datasets.append(_format_unlabeled_reason(loaded[-1][0], format_hint))
    with _format_errors(format_hint):
        check_options_used(loaded)
    return datasets


def reject_fit_options(values: Mapping[str, Any], role: str, reason: str) -> None:
    """Raise an InputError if `--ROLE-design` or `--ROLE-contrast` is given where `reason` rules it out."""
    for key in (f"{role}_design", f"{role}_contrast"):
        if values[key]:
            raise InputError(f"{format_flags({key: ...})} does not apply: {reason}")


def _is_inline_table(argument: str) -> bool:
    return argument.lstrip().startswith("{") and argument.rstrip().endswith("}")


def _check_options_apply(values: Mapping[str, Any], role: str, arguments: Sequence[str]) -> None:
    prefix = f"{role}_" if role else ""
    given = [name for name in DatasetOptions.get_specs() if values.get(prefix + name)]
    if given and all(map(_is_inline_table, arguments)):
        flag = format_flags({prefix + given[0]: ...})
        has_tables = arguments or values.get(f"{role}s")
        raise InputError(
            f"{flag} does not apply to a TOML table. Set the key {given[0]!r} in the table."
            if has_tables
            else f"{flag} needs --{role}."
        )


def _load_table(table: DatasetTable, needs_contrast: bool) -> Source:
    from speciesbridge.signatures.datasets import check_options_used, load_dataset

    with _format_errors(format_toml):
        dataset = load_dataset(table.data, table.options, table.name, needs_contrast=needs_contrast)
        check_options_used([(dataset, table.options)])
    if table.name:
        options = dataset.origin["options"] | {"name": table.name}
        dataset = replace(dataset, origin={**dataset.origin, "options": options})
    return _format_unlabeled_reason(dataset, format_toml)


def _format_unlabeled_reason(dataset: Source, format_hint: HintFormatter) -> Source:
    from speciesbridge.model.cohort import Cohort

    if not isinstance(dataset, Cohort):
        return dataset
    return replace(dataset, unlabeled_reason=format_message(dataset.unlabeled_reason, format_hint))


@contextmanager
def _format_errors(format_hint: HintFormatter) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(format_message(error.message, format_hint), error.parameter) from error
