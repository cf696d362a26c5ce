"""`load_signature`: a signature from a results table or a ranked list."""

from typing import Any

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.files import to_path
from speciesbridge.genes.detection import detect_identifier_type
from speciesbridge.genes.identifiers import Matches
from speciesbridge.hints import Hint, format_message
from speciesbridge.io import vocabulary
from speciesbridge.io.dispatch import get_default_name
from speciesbridge.io.raw import RawData
from speciesbridge.io.results.columns import parse_sides
from speciesbridge.io.results.reader import ResultsTable, read_results_table
from speciesbridge.model.dataset_options import DatasetOptions, format_dataset_hint
from speciesbridge.model.design import Contrast
from speciesbridge.model.docstrings import document_options
from speciesbridge.model.records import IN_MEMORY
from speciesbridge.model.signature import Signature
from speciesbridge.preprocessing import features, provenance
from speciesbridge.signatures.table_statistics import complete_statistics


@document_options(DatasetOptions)
def load_signature(
    data: Any,
    *,
    species: str | None = None,
    reverse: bool = False,
    contrast: str | None = None,
    probes: Any = None,
    platform: str | None = None,
    name: str | None = None,
) -> Signature:
    """Load the results of DESeq2, edgeR, limma, GEO2R, scanpy or Seurat, or a ranked list.

    Parameters
    ----------
    data : path, DataFrame, Series, dict or list
        A results table (CSV, TSV, xlsx, xls or rnk, gzipped or not), signed scores by gene, or all genes in
        order from the most increased to the most decreased. A positive value must mean higher in disease.
    contrast : str
        The one to read from a table with several, by its name in the headers or in a `group` column.
    probes : path, DataFrame, Series or dict
    name : str
        The signature's name in messages and reports.

    Returns
    -------
    Signature
        Gene statistics without samples. Those that the table lacks are derived from the others.

    Raises
    ------
    InputError
        If an input or option cannot be used. The message names the cause.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
    >>> path = sb.fit_signature(mice).save("results.tsv")
    >>> signature = sb.load_signature(path, species="mouse")
    >>> opposite = sb.load_signature(path, species="mouse", reverse=True)
    >>> opposite.genes["t"].equals(-signature.genes["t"])
    True
    """
    options = DatasetOptions.from_arguments(locals())
    is_named, name = bool(name or to_path(data)), name or get_default_name(data)
    table = read_results_table(data, name, contrast)
    statistics = complete_statistics(table, name)
    ids, id_type, names = _find_identifiers(table.annotation, options, name)
    species = features.find_species(ids, id_type, names, options.species, name)
    rows, notes = features.assign_symbols(ids, id_type, names, species)
    genes, status = _select_gene_rows(statistics.genes, rows)
    if genes.empty:
        raise InputError(
            f"No row of {name} has both statistics and a {species} gene: {format_items(ids, 3)}."
        )
    if reverse:
        genes[["log2_fold_change", "t"]] *= -1
    name = name if is_named else f"{species} results"
    stated_contrast, direction_note = _describe_direction(table, genes, reverse)
    analysis_notes = [direction_note, *statistics.notes]
    if statistics.significant_only:
        analysis_notes.append(
            f"Its {len(genes):,} genes are a selection by significance or effect size. Other genes count as "
            "unknown, not as unchanged, and its pathways are tested only among these genes. The full table "
            "gives better results."
        )
    provenance.log_loading(name, f"Results for {len(genes):,} {species} genes, without samples.", notes)
    path = to_path(data)
    hashes = provenance.hash_files([path] if path else [], options)
    hashes |= {} if path else {IN_MEMORY: provenance.hash_values(genes.to_numpy())}
    return Signature(
        genes,
        stated_contrast,
        significant_only=statistics.significant_only,
        is_ranking=statistics.is_ranking,
        analysis_notes=tuple(f"{name}: {note}" for note in analysis_notes),
        species=species,
        name=name,
        identifiers=id_type,
        features=features.build_feature_table(ids, rows.symbols, status),
        notes=(*notes, *analysis_notes),
        origin=provenance.build_origin(data, options, hashes),
    )


def _find_identifiers(
    annotation: pd.DataFrame, options: DatasetOptions, name: str
) -> tuple[pd.Index, str, pd.Series | None]:
    """Return the rows' identifiers, their type, and the gene names that stand beside them."""
    columns = [column for _, column in annotation.items()]
    symbols = next((column for column in columns if str(column.name) in vocabulary.SYMBOL), None)
    # Integers are Entrez ids only by their header or for want of anything else; they may be row numbers.
    candidates = [
        column
        for column in columns
        if not column.str.isdecimal().all()
        or (
            str(column.name) in vocabulary.IDENTIFIER
            and (symbols is None or "gene" in str(column.name).lower())
        )
    ]
    candidates.sort(key=lambda column: str(column.name) not in vocabulary.INDEX_HEADER)
    recognized = (column for column in candidates if detect_identifier_type(column[column != ""].tolist()))
    column = next(recognized, None) if options.probes is None else None
    if column is None:
        column = (
            candidates if candidates and str(candidates[0].name) in vocabulary.INDEX_HEADER else columns
        )[0]
        if options.probes is None and column.str.isdecimal().all() and _are_row_numbers(column):
            raise InputError(f"{name} has row numbers but no gene identifiers. Save it with its gene column.")
    ids = pd.Index(column.tolist(), dtype=object)
    names = None if symbols is None or symbols is column else pd.Series(symbols.tolist(), ids)
    raw = RawData(pd.DataFrame(index=ids), symbols=names)
    return ids, *features.find_gene_names(raw, options.probes, options.platform, name)


def _are_row_numbers(column: pd.Series) -> bool:
    return max(map(int, column)) <= len(column)


def _select_gene_rows(statistics: pd.DataFrame, rows: Matches) -> tuple[pd.DataFrame, np.ndarray]:
    """Keep each gene's row with the highest mean, as for a matrix, or else with the largest statistic."""
    status = rows.statuses.copy()
    has_result = statistics[["log2_fold_change", "t", "p_value"]].notna().all(axis=1).to_numpy()
    status[(status == "kept") & ~has_result] = "no statistics"
    usable = statistics.assign(gene=rows.symbols, size=statistics["t"].abs())[status == "kept"]
    keys = [key for key in ("mean_expression", "size", "t") if key in usable]
    selected = usable.sort_values(keys, ascending=False).drop_duplicates("gene")
    status[usable.index.difference(selected.index)] = "duplicate of another row"
    return selected.drop(columns="size").astype({"gene": str}).set_index("gene").sort_index(), status


def _describe_direction(
    table: ResultsTable, genes: pd.DataFrame, reverse: bool
) -> tuple[Contrast | None, str]:
    """Return the contrast as far as the table states it, and a note by which a reader can check it."""
    contrast, statement = None, "The table does not say which group is the numerator."
    if sides := parse_sides(table.label):
        numerator, denominator = reversed(sides) if reverse else sides
        contrast = Contrast("", (numerator,), (denominator,))
        statement = f"The contrast is {contrast}."
    elif table.label:
        statement = f"The table calls its contrast {table.label!r}."
    order = genes["t"].sort_values(kind="stable")
    extremes = {"increased": order[order > 0].index[::-1][:3], "decreased": order[order < 0].index[:3]}
    examples = " and ".join(f"{', '.join(top)} as {word}" for word, top in extremes.items() if len(top))
    if reverse:
        return contrast, f"{statement} Its signs were reversed, which takes {examples} in disease."
    advice = format_message(t"If it runs the other way, give {Hint(reverse=True)}.", format_dataset_hint)
    return contrast, f"{statement} As read, it takes {examples} in disease. {advice}"
