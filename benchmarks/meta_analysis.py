"""Random-effects meta-analysis of 20,000 genes in five cohorts, against R's metafor on a sample of them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import measure_seconds, print_table, run_command

from speciesbridge.stats.meta_analysis import fit_random_effects
from speciesbridge.workflows.replication.pooling import pool_genes

GENE_COUNT, COHORT_COUNT, PEER_GENE_COUNT = 20_000, 5, 500
FIELDS = ("effect", "standard_error", "p", "tau_squared", "i_squared", "heterogeneity_p")
PEER_SCRIPT = """
suppressMessages(library(metafor))
paths <- commandArgs(TRUE)
y <- as.matrix(read.table(paths[1])); se <- as.matrix(read.table(paths[2]))
fit_gene <- function(gene) {
  fit <- rma(y[gene, ], sei = se[gene, ], method = "DL")
  c(fit$beta, fit$se, fit$pval, fit$tau2, fit$I2 / 100, fit$QEp)
}
invisible(lapply(1:20, fit_gene))  # excludes compilation from the time
seconds <- system.time(fits <- t(sapply(seq_len(nrow(y)), fit_gene)))[["elapsed"]]
write.table(fits, paths[3], row.names = FALSE, col.names = FALSE)
cat(seconds)
"""


def run_metafor(effects, errors):
    """Return metafor's `FIELDS` by gene, and its seconds without starting R or reading the input."""
    with tempfile.TemporaryDirectory() as directory:
        script, *paths = (Path(directory) / name for name in ("peer.R", "effects", "errors", "fits"))
        script.write_text(PEER_SCRIPT)
        np.savetxt(paths[0], effects.T)
        np.savetxt(paths[1], errors.T)
        seconds = float(run_command("Rscript", script, *paths))
        return np.loadtxt(paths[2]), seconds


def build_target_table(effects, errors, genes):
    p = fit_random_effects(effects[None], errors[None]).p
    columns = {"effect": effects, "standard_error": errors, "p_value": p, "q_value": p, "called": p < 0.001}
    return pd.DataFrame(columns, genes).assign(unit_factor=1.0, stability=1.0)


if __name__ == "__main__":
    rng, genes = np.random.default_rng(0), pd.Index([f"G{index:05}" for index in range(GENE_COUNT)])
    errors = rng.uniform(0.1, 0.6, (COHORT_COUNT, GENE_COUNT))
    effects = rng.normal(rng.normal(size=GENE_COUNT), np.hypot(errors, rng.exponential(0.2, GENE_COUNT)))
    tables = {
        str(index): build_target_table(effects[index], errors[index], genes) for index in range(COHORT_COUNT)
    }

    expected, seconds = run_metafor(effects[:, :PEER_GENE_COUNT], errors[:, :PEER_GENE_COUNT])
    fit = fit_random_effects(effects, errors)
    actual = np.column_stack([getattr(fit, field) for field in FIELDS])[:PEER_GENE_COUNT]
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-12)

    peer_seconds = seconds * GENE_COUNT / PEER_GENE_COUNT
    own_seconds = {
        "DerSimonian-Laird": measure_seconds(lambda: fit_random_effects(effects, errors), 10),
        "The same, with gene matching, calls and tables": measure_seconds(lambda: pool_genes(tables), 5),
    }
    print_table(
        [
            f"{GENE_COUNT:,} genes, {COHORT_COUNT} cohorts",
            "Ours (s)",
            f"metafor, scaled from {PEER_GENE_COUNT} genes (s)",
            "Times faster",
        ],
        [(name, each, peer_seconds, round(peer_seconds / each)) for name, each in own_seconds.items()],
    )
