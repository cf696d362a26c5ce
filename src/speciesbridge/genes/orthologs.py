"""Map the genes of an animal to their human orthologs."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.homology_report import read_homology_report
from speciesbridge.genes.identifiers import match_identifiers
from speciesbridge.genes.tables import HUMAN_NOMENCLATURE_SPECIES, read_column
from speciesbridge.model.membership import is_member

ORTHOLOG_RULE = (
    "A gene with several human orthologs takes the one of the same name; failing that, the one that most "
    "orthology databases support; and among equals, the first whose name is its own plus one character "
    "(Gpr89, GPR89A). Otherwise it is ambiguous and left out."
)
_PAIR_COLUMNS = ("symbol", "human", "support")
_STATUSES = ("mapped", "ambiguous", "no ortholog", "unknown")


def map_to_human(genes: Sequence[str], species: str, *, table: str | Path | None = None) -> pd.DataFrame:
    """Find the human ortholog of each gene, under `ORTHOLOG_RULE`.

    Parameters
    ----------
    genes
        Symbols, or any other identifiers that `identify` accepts.
    table
        An MGI homology report to use instead of the bundled orthologs.

    Returns
    -------
    pandas.DataFrame
        By gene: `human`, missing if there is none, and `status`, one of `mapped`, `ambiguous`,
        `no ortholog` and `unknown`. Several genes may share an ortholog. Human genes map to themselves.
    """
    index = pd.Index(genes, name="gene")
    if species == "human":
        statuses = pd.array(_STATUSES, dtype="str").take(np.zeros(len(index), np.intp))
        return pd.DataFrame({"human": index, "status": statuses}, index=index)
    matches = match_identifiers(genes, species)
    # A user's report may contain genes that the bundled tables lack.
    symbols, unknown = matches.symbols.copy(), np.flatnonzero(matches.statuses == "unknown")
    symbols[unknown] = index[unknown].to_numpy()
    if table is None:
        selected = _select_bundled_orthologs(species)
    else:
        pairs = _load_report_pairs(Path(table), species)
        selected = _select_orthologs(*(pairs[name].tolist() for name in _PAIR_COLUMNS))
    human = np.fromiter(map(selected.get, symbols), object, len(symbols))
    if table is None and species in HUMAN_NOMENCLATURE_SPECIES:
        human = np.where(is_member(symbols, read_column("human_genes", "symbol")), symbols, human)
    unmapped = np.flatnonzero(pd.isna(human))
    if table is not None and len(unmapped) == len(human):
        raise InputError(
            f"{table} gives an ortholog for none of the {species} genes ({format_items(genes, 3)})."
        )
    has_candidates = np.fromiter(map(selected.__contains__, symbols[unmapped]), bool)
    is_ambiguous = has_candidates | (matches.statuses[unmapped] == "ambiguous")
    codes = np.zeros(len(human), np.intp)
    codes[unmapped] = np.select([is_ambiguous, pd.notna(matches.symbols[unmapped])], [1, 2], 3)
    columns = {"human": pd.array(human, dtype="str"), "status": pd.array(_STATUSES, dtype="str").take(codes)}
    return pd.DataFrame(columns, index=index)


@cache
def _select_bundled_orthologs(species: str) -> dict[str, str | None]:
    return _select_orthologs(*(read_column(f"{species}_orthologs", name).tolist() for name in _PAIR_COLUMNS))


def _load_report_pairs(path: Path, species: str) -> pd.DataFrame:
    """Load the pairs of an MGI report. It has no support scores, so the bundled scores are joined."""
    bundled = {name: read_column(f"{species}_orthologs", name).to_pandas() for name in _PAIR_COLUMNS}
    return read_homology_report(path, species).merge(pd.DataFrame(bundled), how="left").fillna({"support": 0})


def _select_orthologs(symbols: list[str], humans: list[str], supports: list[int]) -> dict[str, str | None]:
    """Return the human ortholog by symbol, or None where `ORTHOLOG_RULE` leaves several candidates."""
    candidates: dict[str, dict[str, int]] = {
        symbol: {} for symbol, count in Counter(symbols).items() if count > 1
    }
    for symbol, human, support in zip(symbols, humans, supports, strict=True):
        if symbol in candidates:
            candidates[symbol][human] = support
    selected: dict[str, str | None] = dict(zip(symbols, humans, strict=True))
    selected.update((symbol, _select_best_ortholog(symbol, scores)) for symbol, scores in candidates.items())
    return selected


def _select_best_ortholog(symbol: str, support: dict[str, int]) -> str | None:
    name = symbol.upper()
    if same_name := next((human for human in support if human.upper() == name), None):
        return same_name
    max_support = max(support.values())
    tied = [human for human in support if support[human] == max_support]
    if len(tied) == 1:
        return tied[0]
    return min((human for human in tied if human[:-1].upper() == name), default=None)
