"""The direction filter of the gene tables."""

import json
import re

import numpy as np
import pytest

from speciesbridge.report.directions import classify_directions


def test_zero_and_missing_effects_have_no_direction():
    assert classify_directions(np.array([2, -0.1, 0, np.nan])).tolist() == ["up", "down", "", ""]


@pytest.mark.parametrize("name", ["prediction", "replication", "comparison"])
def test_gene_tables_have_a_direction_filter(get_report_path, name):
    page = get_report_path(name).read_text("utf-8")
    controls = re.findall(r'data-subject="gene".*?Download CSV', page, re.DOTALL)
    assert controls
    assert all('<select name="direction"' in each for each in controls)


def test_large_p_value_is_labeled_unclear_in_a_translation(get_result):
    result = get_result("supported")
    rows = json.loads(result.figure("fold_changes").datasets["genes"])
    labels = {row["gene"]: row["agreement"] for row in rows}
    agreement = result.genes["agreement"]
    assert {labels[gene] for gene in agreement.index[agreement == "human_only"]} == {"unclear in mouse"}
    assert not any("only" in label or "unchanged" in label for label in labels.values())
