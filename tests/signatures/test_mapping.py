import numpy as np
import pandas as pd
import pytest

import speciesbridge as sb
from speciesbridge.signatures.mapping import map_expression, map_signature


def build_cohort(mean_by_gene):
    """Every gene has the same deviations from its mean, except that Alb is constant."""
    deviations = np.outer([0.3, 0.1, 0.2, -0.1, -0.2, -0.3], [gene != "Alb" for gene in mean_by_gene])
    expression = pd.DataFrame(deviations + list(mean_by_gene.values()), list("fedcba"), list(mean_by_gene))
    sheet = pd.DataFrame({"group": ["case"] * 3 + ["control"] * 3}, expression.index)
    return sb.Cohort(expression, sheet, species="mouse")


@pytest.mark.parametrize(("ins2_mean", "expected"), [(9, "Ins2"), (5, "Ins1"), (1, "Ins1")])
def test_paralog_with_highest_mean_then_first_name_represents_the_human_gene(ins2_mean, expected):
    cohort = build_cohort({"Trp53": 4, "Alb": 7, "Ins2": ins2_mean, "NoSuchGene": 8, "Ins1": 5, "Actb": 6})
    mapped = map_signature(sb.fit_signature(cohort))
    source_genes = ["Actb", expected, "Trp53"]
    assert mapped.genes["source_gene"].to_dict() == dict(
        zip(["ACTB", "INS", "TP53"], source_genes, strict=True)
    )
    assert set(mapped.orthologs.query("used").index) == set(source_genes)
    np.testing.assert_array_equal(mapped.expression, cohort.expression[source_genes].sort_index())
    pd.testing.assert_frame_equal(map_expression(cohort), mapped.expression)


def test_signature_without_orthologs_is_rejected():
    with pytest.raises(sb.InputError, match="has a human ortholog"):
        map_signature(sb.fit_signature(build_cohort({"NoSuchGene": 8, "NoOtherGene": 5})))
