import numpy as np
import pandas as pd
import pytest

import speciesbridge as sb
from speciesbridge.genes.tables import read_column
from speciesbridge.stats.linear import compute_signed_z

DESEQ2 = {"log2_fold_change": "log2FoldChange", "t": "stat", "p_value": "pvalue", "q_value": "padj"}
LIMMA = {"log2_fold_change": "logFC", "t": "t", "p_value": "P.Value", "q_value": "adj.P.Val"}
SCANPY = {"t": "scores", "log2_fold_change": "logfoldchanges", "p_value": "pvals", "q_value": "pvals_adj"}


@pytest.fixture(scope="module")
def genes(mice):
    return sb.fit_signature(mice).genes.drop(columns="mean_expression").sort_index()


def rename_columns(genes, headers):
    return genes[list(headers)].rename(columns=headers)


def assert_statistics(signature, expected, columns=None):
    columns = columns or list(expected)
    assert signature.genes.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(signature.genes[columns], expected[columns], rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("headers", [DESEQ2, LIMMA, SCANPY])
@pytest.mark.parametrize(
    "settings",
    [
        {"index_label": ""},  # write.csv
        {"index_label": False, "sep": "\t"},  # write.table
        {"index_label": False, "sep": " ", "quoting": 2},
        {"index_label": "names", "sep": ";", "decimal": ","},
    ],
)
def test_files_give_the_tables_statistics(genes, write_file, headers, settings):
    signature = sb.load_signature(write_file(rename_columns(genes, headers).to_csv(**settings)))
    assert_statistics(signature, genes)
    assert (signature.species, signature.significant_only, signature.samples) == ("mouse", False, None)


def test_edger_statistic_is_the_signed_root_of_f(genes):
    table = rename_columns(genes, {"log2_fold_change": "logFC", "p_value": "PValue", "q_value": "FDR"})
    assert_statistics(sb.load_signature(table.assign(F=genes["t"] ** 2).reset_index()), genes)


def test_unsigned_statistic_is_replaced_by_the_normal_score(genes):
    signature = sb.load_signature(rename_columns(genes, DESEQ2).assign(stat=genes["t"] ** 2))
    assert_statistics(signature, genes.assign(t=compute_signed_z(genes["t"], genes["p_value"])))


@pytest.mark.parametrize(
    ("header", "transform"),
    [
        ("Fold Change", lambda effect: 2**effect),
        ("Fold-Change", lambda effect: np.sign(effect) * 2 ** effect.abs()),
        ("FC", lambda effect: effect),
        ("avg_logFC", lambda effect: effect * np.log(2)),
        ("avg_log2FC", lambda effect: effect),
    ],
)
def test_fold_changes_are_converted_to_log2(genes, header, transform):
    table = pd.DataFrame({header: transform(genes["log2_fold_change"]), "p_val_adj": genes["q_value"]})
    assert_statistics(sb.load_signature(table), genes, ["log2_fold_change", "q_value"])


def test_direction_column_signs_absolute_fold_changes(genes):
    table = rename_columns(genes, LIMMA).drop(columns="t").abs()
    table["Regulation"] = np.where(genes["t"] > 0, "Up", "Down")
    assert_statistics(sb.load_signature(table), genes, ["log2_fold_change"])


def test_geo2r_probe_numbers_are_not_taken_for_entrez_ids(genes):
    entrez_ids = [str(each) for each in read_column("mouse_genes", "entrez").to_pylist() if each]
    table = rename_columns(genes, LIMMA).rename_axis("Gene.symbol").reset_index()
    weaker = table.assign(t=table["t"] / 2, logFC=table["logFC"] / 2)
    table = pd.concat([weaker, table, table.head(2).assign(**{"Gene.symbol": ["", "Il6///Tnf"]})])
    table.insert(0, "ID", entrez_ids[: len(table)])
    assert_statistics(sb.load_signature(table), genes)


def test_rows_without_statistics_are_dropped(genes):
    table = rename_columns(genes, DESEQ2)
    table.iloc[0], table.iloc[1, 2:], table.iloc[2, 3] = np.nan, np.nan, np.nan
    signature = sb.load_signature(table)
    assert signature.features["status"].value_counts()["no statistics"] == 2
    assert signature.genes.index[0] == genes.index[2] and signature.genes["q_value"].iloc[0] == 1


@pytest.mark.parametrize(
    ("title", "effect", "p"),
    [
        ("log2 fold change (MLE): condition KO vs WT\n", "log2FoldChange", "pvalue"),
        ("", "KO_vs_WT_log2FC", "KO_vs_WT_pvalue"),
        ("", "log2(fold change)(KO vs WT)", "Pvalue(KO vs WT)"),
        ("", "log2(KO/WT)", "Pvalue(WT-vs-KO)"),
    ],
)
def test_stated_direction_is_recorded_and_reversed(genes, write_file, title, effect, p):
    path = write_file(title + rename_columns(genes, {"log2_fold_change": effect, "p_value": p}).to_csv())
    assert str(sb.load_signature(path).contrast) == "'KO' against 'WT'"
    signature = sb.load_signature(path, reverse=True)
    assert str(signature.contrast) == "'WT' against 'KO'"
    expected = genes.assign(log2_fold_change=-genes["log2_fold_change"])
    assert_statistics(signature, expected, ["log2_fold_change", "p_value"])


@pytest.mark.parametrize("layout", ["group", "stimulus", "wide", "own genes", "repeated header"])
def test_one_of_several_contrasts_must_be_selected(genes, layout):
    tables = {"LPS": rename_columns(genes, SCANPY), "CLP": rename_columns(genes, SCANPY)[::-1] / 2}
    if layout in ("group", "stimulus"):
        table = pd.concat(tables, names=[layout, "names"]).reset_index()
    else:
        parts = {name: each.add_prefix(f"{name}_") for name, each in tables.items()}
        if layout != "wide":
            header = "{}_names" if layout == "own genes" else "Gene"
            parts = {name: each.reset_index(names=header.format(name)) for name, each in parts.items()}
        table = pd.concat(parts.values(), axis=1)
    with pytest.raises(sb.InputError, match="several contrasts: 'LPS', 'CLP'"):
        sb.load_signature(table)
    assert_statistics(sb.load_signature(table, contrast="clp"), genes / 2, ["log2_fold_change", "p_value"])


@pytest.mark.parametrize(
    "query", ["q_value < 0.05", "p_value < 0.05", "abs(log2_fold_change) > 0.3", "log2_fold_change > 0"]
)
def test_absent_genes_of_a_filtered_table_are_unknown(genes, humans, query):
    signature = sb.load_signature(rename_columns(genes.query(query), DESEQ2))
    assert signature.significant_only
    table = sb.translate(signature, humans).genes
    assert set(table["animal"][table["source_gene"] == ""]) == {"unknown"}
    own = sb.translate(signature).genes
    np.testing.assert_allclose(own["q_value"], genes["q_value"][own["source_gene"]])


def test_ranked_lists_keep_their_order(genes, write_file):
    ranked = genes["t"].sort_values(ascending=False)
    rnk = write_file("# ranks\n" + ranked.to_csv(sep="\t", header=False), "genes.rnk")
    for data in (rnk, ranked.rename(None), ranked.to_dict(), ranked.index.tolist()):
        signature = sb.load_signature(data)
        assert signature.genes["t"].sort_values(ascending=False).index.tolist() == ranked.index.tolist()
        assert signature.is_ranking and not signature.significant_only


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda table: table[["pvalue", "padj"]], "which genes go up"),
        (lambda table: table.index.tolist()[:50], "50 genes without scores"),
        (lambda table: table.assign(pvalue=7), "not a probability"),
        (lambda table: table.assign(stat="high"), "'high' in row"),
        (lambda table: table.reset_index(drop=True), "no genes"),
        (lambda table: table.set_axis(np.arange(1, len(table) + 1)), "row numbers"),
        (lambda table: table.head(0), "no genes"),
    ],
)
def test_unusable_table_names_its_cause(genes, transform, message):
    with pytest.raises(sb.InputError, match=message):
        sb.load_signature(transform(rename_columns(genes, DESEQ2)))


def test_saved_table_gives_the_labels_of_its_matrix(mice, humans, translated, tmp_path):
    signature = sb.load_signature(sb.fit_signature(mice).save(tmp_path / "mice.tsv"))
    result = sb.translate(signature, humans)
    assert result.samples["label"].equals(translated.samples["label"])
    np.testing.assert_allclose(result.samples["score"], translated.samples["score"], atol=1e-3)
    assert set(result.tables["joint_pca"]["role"]) == {"target"}
    for name, run in {"target": result, "alone": sb.translate(signature)}.items():
        assert sb.load_result(run.save(tmp_path / name)).summary() == run.summary()


def test_analyses_that_need_samples_say_so(genes, mice, humans):
    signature = sb.load_signature(genes)
    with pytest.raises(sb.InputError, match="needs expression by sample"):
        sb.translate(signature, humans, method="svm")
    with pytest.raises(sb.InputError, match="needs the target's expression by sample"):
        sb.translate(mice, signature)


def test_largest_float_is_read_as_an_infinite_fold_change():
    genes = ["Actb", "Lcn2", "Saa3", "Col1a1", "Cyp7a1"]
    table = pd.DataFrame(
        {"logFC": [0.1, 1.79769e308, 2, 1, -1.79769e308], "pvalue": [0.9, *[0.01] * 4]}, genes
    )
    effects = sb.load_signature(table, species="mouse").genes["log2_fold_change"]
    assert effects[genes].tolist() == [0.1, 2, 2, 1, -2]
