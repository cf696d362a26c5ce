"""Which numeric columns are samples."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from speciesbridge import InputError
from speciesbridge.io.dispatch import read_data
from speciesbridge.io.raw import ResultsTableError
from speciesbridge.io.tables import evidence
from speciesbridge.model.load_options import LoadOptions

NAMES = ["Ctrl1", "Ctrl2", "Ctrl3", "LPS1", "LPS2", "LPS3"]


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def reads(rng, mouse_genes):
    means = np.exp(rng.normal(5, 2, (400, 1))) * [1, 1.5, 0.7, 1, 2, 1]
    means[:, 3:] *= np.exp(rng.normal(0, 0.4, (400, 1)))
    values = rng.poisson(means * rng.gamma(20, 1 / 20, means.shape))
    return pd.DataFrame(values, pd.Index(mouse_genes[::30][:400], name="gene"), NAMES)


@pytest.fixture
def read_values(write_file):
    return lambda table, **options: read_data(write_file(table.to_csv()), LoadOptions(**options)).values


def to_fpkm(reads, jitter=0):
    rng = np.random.default_rng(5)
    lengths = rng.lognormal(0.7, 0.7, (len(reads), 1)) * rng.lognormal(0, jitter, reads.shape)
    return (reads / reads.sum() * 1e6 / lengths).round(3)


def normalize(reads):
    return reads / reads.sum() * reads.sum().mean()


def summarize(values, names, statistic="mean"):
    blocks = (values.iloc[:, :3], values.iloc[:, 3:])
    return pd.DataFrame(
        {x: block.agg(statistic, axis=1).round(3) for x, block in zip(names, blocks, strict=True)}
    )


def build_statistics(reads, names):
    """Return a fold change, a test statistic, a p-value and a log-odds column, under `names`."""
    logged = np.log2(normalize(reads) + 1)
    change = logged.iloc[:, 3:].mean(axis=1) - logged.iloc[:, :3].mean(axis=1)
    t = change / (logged.std(axis=1) + 0.1) * 2
    return pd.concat([change, t, np.exp(-(t**2) / 2), t**2 - 4], axis=1, keys=names)


def build_coordinates(reads, names):
    rng = np.random.default_rng(6)
    starts = rng.integers(10**6, 10**8, len(reads))
    return pd.DataFrame(dict(zip(names, (starts, starts + 900), strict=True)), reads.index)


EXTRA_COLUMNS = {
    "limma": lambda x: build_statistics(x, ["logFC", "t", "P.Value", "B"]),
    "named after a contrast": lambda x: build_statistics(
        x, ["A_B.log2FC", "A_B.stat", "A_B.padj", "A_B.lods"]
    ),
    "statistics in German": lambda x: build_statistics(x, ["Änderung", "Prüfgröße", "Signifikanz", "Chance"]),
    "coordinates": lambda x: build_coordinates(x, ["from", "to"]),
    "means named after groups": lambda x: summarize(x, ["Ctrl", "LPS"]),
    "means with other names": lambda x: summarize(x, ["healthy", "septic"]),
    "means of normalized counts": lambda x: summarize(normalize(x), ["healthy", "septic"]),
    "rounded means": lambda x: summarize(x, ["Ctrl", "LPS"]).round(),
    "medians": lambda x: summarize(x, ["Ctrl", "LPS"], "median"),
    "extremes and variance": lambda x: x.agg(["min", "max", "var"], axis=1),
    "a constant": lambda x: pd.DataFrame({"Copies": 1}, x.index),
    "sums": lambda x: summarize(x, ["first", "second"], "sum"),
    "means and deviations": lambda x: summarize(x, ["Ctrl_mean", "LPS_mean"]).join(
        summarize(x, ["Ctrl_SD", "LPS_SD"], "std")
    ),
    "overall and group means": lambda x: summarize(x, ["healthy", "septic"]).assign(all=x.mean(axis=1)),
    "normalized counts": lambda x: normalize(x).round().add_prefix("norm."),
    "an unknown transformation": lambda x: np.arcsinh(x).round(4).add_suffix("_asinh"),
    "FPKM with varying lengths": lambda x: to_fpkm(x, 0.1).add_suffix(" FPKM"),
    "FPKM and their means": lambda x: to_fpkm(x).add_suffix("_fpkm").join(summarize(to_fpkm(x), ["a", "b"])),
    "chromosomes with late text": lambda x: pd.DataFrame({"gene_chr": [1] * 390 + ["X"] * 10}, x.index),
    "text": lambda x: pd.DataFrame({"pathway": "none known"}, x.index),
}


@pytest.mark.parametrize("kind", EXTRA_COLUMNS)
def test_other_columns_are_not_samples(kind, reads, read_values):
    table = pd.concat([reads.iloc[:, :3], EXTRA_COLUMNS[kind](reads), reads.iloc[:, 3:]], axis=1)
    values = read_values(table)
    assert values.columns.tolist() == NAMES
    np.testing.assert_array_equal(values, reads)


@pytest.mark.parametrize(
    ("expected", "others"),
    [
        ("{}_count", ["{}_FPKM", "{}_TPM"]),
        ("{} Read Count", ["{} FPKM"]),
        ("expected_count.{}", ["TPM.{}"]),
        ("{}_Uniq_reads_num", ["{}_Coverage", "{}_RPKM"]),
        ("{}count", ["{}FPKM"]),
        ("{}_raw", ["{}_normalized"]),
        ("{}_raw_counts", ["{}_normalized_counts"]),
        ("{}_counts", ["{}"]),
        ("{}_FPKM", ["{}_conf_lo", "{}_conf_hi"]),
        ("{}.AVG_Signal", ["{}.MIN_Signal", "{}.BEAD_STDERR"]),
    ],
)
def test_preferred_quantity_is_read(expected, others, reads, read_values):
    blocks = [(to_fpkm(reads) * i).rename(columns=x.format) for i, x in enumerate(others, 1)]
    values = read_values(pd.concat([*blocks, reads.rename(columns=expected.format)], axis=1))
    assert values.columns.tolist() == [expected.format(name) for name in NAMES]
    np.testing.assert_array_equal(values, reads)


@pytest.mark.parametrize(
    "names",
    [
        "A B C F t Z",
        "Ctrl Ctrl.1 Ctrl.2 LPS LPS.1 LPS.2",
        "P1_norm P2_norm P3_norm P1_tumor P2_tumor P3_tumor",
        "P1_start P2_start P3_start P1_end P2_end P3_end",
        "Veh_1 Veh_2 Veh_3 TPM_1 TPM_2 TPM_3",
        "RAW_1 RAW_2 RAW_3 CPM_1 CPM_2 CPM_3",
        "SD_1 SD_2 SD_3 FDR_1 FDR_2 FDR_3",
        "a b c a_LPS b_LPS c_LPS",
        "Total_1 Total_2 Total_3 IP_1 IP_2 IP_3",
        "WT_1_FPKM WT_2_FPKM WT_3_FPKM KO_1_FPKM KO_2_FPKM KO_3_FPKM",
        "FPKM_WT_1 FPKM_WT_2 FPKM_WT_3 FPKM_KO_1 FPKM_KO_2 FPKM_KO_3",
    ],
)
def test_samples_with_misleading_names_are_kept(names, reads, read_values):
    logged = np.log2(reads + 1.5)
    for table in (reads, logged, logged.sub(logged.mean(axis=1), axis=0)):
        assert read_values(table.set_axis(names.split(), axis=1)).columns.tolist() == names.split()


def test_technical_replicates_and_failed_samples_are_kept(reads, rng, read_values):
    lanes = [reads.apply(lambda x: rng.poisson(10 * x)).add_suffix(suffix) for suffix in ("", "_rerun")]
    table = pd.concat(lanes, axis=1).assign(
        Ctrl4=rng.poisson(0.3, 400), odd=rng.permutation(reads["LPS1"]) * 10
    )
    assert read_values(table).columns.equals(table.columns)


AMBIGUOUS_COLUMNS = {
    "unexplained integers": lambda x: {"kb": np.random.default_rng(3).integers(1, 6, len(x))},
    "an imputed sample": lambda x: {"Ctrl4": x["Ctrl1"] + x["Ctrl2"]},
    "a mean of absent columns": lambda x: {"other_mean": np.random.default_rng(3).poisson(x["LPS1"])},
    "another unit under other names": lambda x: to_fpkm(x).set_axis([f"s{i}" for i in range(6)], axis=1),
}


@pytest.mark.parametrize("kind", AMBIGUOUS_COLUMNS)
def test_ambiguous_columns_need_a_sheet_or_the_option(kind, reads, read_values):
    table = reads.assign(**AMBIGUOUS_COLUMNS[kind](reads))
    with pytest.raises(InputError, match=f"unclear whether '{table.columns[6]}'.*'LPS3'.*columns=") as caught:
        read_values(table)
    assert caught.value.parameter == "columns"
    assert read_values(table, samples=dict.fromkeys(NAMES, "case")).columns.tolist() == NAMES
    assert read_values(table, columns=[*NAMES[:3], "lps?"]).columns.tolist() == NAMES
    assert read_values(table, columns="*").columns.equals(table.columns)


def test_sheet_overrides_names_and_preference(reads, read_values):
    table = reads.rename(columns={"LPS3": "Total"})
    assert read_values(table, samples=dict.fromkeys(table, "case")).columns.equals(table.columns)
    fpkm = to_fpkm(reads).add_suffix("_FPKM")
    values = read_values(reads.join(fpkm), samples=dict.fromkeys(fpkm, "case"))
    np.testing.assert_array_equal(values, fpkm)


def test_unmatched_pattern_lists_the_columns(reads, read_values):
    with pytest.raises(InputError, match=r"matches 'KO\*'. They are 'Ctrl1'"):
        read_values(reads, columns=["Ctrl*", "KO*"])


@pytest.mark.parametrize("means", [[], ["value_1", "value_2"]])
@pytest.mark.parametrize(
    "names", [["logFC", "F", "PValue", "B"], ["log2(B/A)", "test_stat", "B_A_padj", "x"]]
)
def test_results_table_is_refused(names, means, reads, read_values):
    table = build_statistics(reads, names)
    with pytest.raises(ResultsTableError, match=r"results table.*load_signature"):
        read_values(table.join(summarize(reads, means)) if means else table)


@pytest.mark.parametrize("seed", range(3))
def test_standardized_ranks_give_spearman_correlations(seed):
    values = np.random.default_rng(seed).integers(0, 5, (40, 4)) + np.array([0.0, 4, 8, 0])  # with ties
    ranks = evidence._standardize_ranks(values)
    np.testing.assert_allclose(ranks.T @ ranks, spearmanr(values).statistic, atol=1e-12)
