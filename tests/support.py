"""Access to the real data that lies beside the checkout."""

from pathlib import Path

import pyarrow.compute as pc
import pytest

from speciesbridge.genes.tables import read_column

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data in ../shared is absent")


def read_names(species, name_type):
    """Return the upper-case names of one type in the bundled gene table, and their symbols."""
    symbols = read_column(f"{species}_genes", "symbol")
    if name_type == "symbol":
        return pc.ascii_upper(symbols), symbols
    lists = read_column(f"{species}_genes", name_type)
    return lists.flatten(), symbols.take(pc.list_parent_indices(lists))
