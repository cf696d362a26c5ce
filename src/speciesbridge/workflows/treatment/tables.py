"""The tables of a treatment assessment."""

import numpy as np
import pandas as pd

from speciesbridge.genes.gene_sets import GeneSets
from speciesbridge.model.treatment_record import STATUSES, UNTESTED_STATUSES, Outcome
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.camera import run_camera_test
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.linear import ModeratedFit
from speciesbridge.stats.reversal import ALPHA, Reversal
from speciesbridge.workflows.treatment.arms import Experiment
from speciesbridge.workflows.treatment.human import HumanResponse, classify_in_model
from speciesbridge.workflows.treatment.statuses import ArmFits, classify_features, fit_pathways

_MAX_NEGLIGIBLE_REVERSAL = 0.25


def build_reversal_table(reversals: dict[str, Reversal], *, is_confounded: bool) -> pd.DataFrame:
    """Return a row per measure, with its `outcome`. Confounded arms have no estimate."""
    rows = [Reversal() if is_confounded else each for each in reversals.values()]
    outcomes = ["confounded" if is_confounded else _classify_outcome(each) for each in rows]
    return pd.DataFrame(rows, pd.Index(list(reversals), name="measure")).assign(outcome=outcomes)


def list_gene_names(model: MappedSignature) -> pd.DataFrame:
    """Name each of the model's genes, indexed by human symbol or, if it supplies none, `species:symbol`."""
    own = model.signature.genes.index
    orthologs = model.orthologs.loc[own]
    index = pd.Index(
        orthologs["human"].where(orthologs["used"], f"{model.signature.species}:" + own), name="gene"
    )
    columns = {
        "source_gene": own,
        "source_paralogs": model.list_source_genes()["source_paralogs"].reindex(index, fill_value=""),
        "human_ortholog": orthologs["human"].fillna("").to_numpy(),
    }
    return pd.DataFrame(columns, index)


def build_gene_table(
    names: pd.DataFrame, fits: ArmFits, human: HumanResponse | None, is_detected: np.ndarray
) -> pd.DataFrame:
    """Return a row per gene of the model, in the order of `names`."""
    table = pd.concat([names, classify_features(fits, "log2_fold_change").set_axis(names.index)], axis=1)
    if human is None or human.genes is None:
        return table
    genes = human.genes.reindex(names.index)
    effect, is_changed = genes["effect"].to_numpy(), genes["is_changed"].eq(True).to_numpy()
    return table.assign(
        human_log2_fold_change=effect,
        human_q_value=genes["q"],
        human_status=classify_in_model(
            effect, is_changed, fits.disease, is_detected, has_source_unit=human.has_source_unit
        ),
        human_score=np.where(is_changed, -effect * fits.treatment.effect, np.nan),
    )


def build_pathway_table(
    experiment: Experiment, model: MappedSignature, fits: ArmFits, tested: Enrichment
) -> tuple[pd.DataFrame, ModeratedFit]:
    """Return a row per gene set, and the sets' disease contrast."""
    names = pd.DataFrame({"name": tested.names, "size": tested.sizes})
    if names.empty:
        set_fits = _select_features(fits, np.empty(0, int))
    else:
        columns = model.source_columns
        values = experiment.expression.to_numpy()[:, columns]
        set_fits = fit_pathways(
            values, experiment.design, tested.members.astype(float), _select_features(fits, columns)
        )
    statuses = classify_features(set_fits, "effect").set_axis(names.index)
    return pd.concat([names, statuses], axis=1), set_fits.disease


def score_human_pathways(human: HumanResponse, model_genes: pd.Index, gene_sets: GeneSets) -> pd.DataFrame:
    """By gene set: its `name`, mean human `effect`, the ranked camera test's `q`, and `is_changed`."""
    assert human.genes is not None
    genes = human.genes[["effect", "z"]]
    if not human.is_complete:
        genes = genes.reindex(genes.index.union(model_genes), fill_value=0.0)
    tested = Enrichment(gene_sets, genes.index)
    camera = run_camera_test(genes["z"].fillna(0).to_numpy(), tested.members, use_ranks=True)
    effect, q = tested.members @ genes["effect"].to_numpy() / tested.sizes, compute_q_values(camera.p)
    is_changed = (q < MAX_Q) & (camera.statistic * effect > 0)
    return pd.DataFrame({"name": tested.names, "effect": effect, "q": q, "is_changed": is_changed})


def add_human_pathway_columns(
    pathways: pd.DataFrame,
    disease: ModeratedFit,
    human_pathways: pd.DataFrame,
    is_detected: np.ndarray,
    *,
    has_source_unit: bool,
) -> pd.DataFrame:
    """Add each set's human response, and whether the model has it."""
    human = human_pathways.reindex(pathways.index)
    effect, is_changed = human["effect"].to_numpy(), human["is_changed"].eq(True).to_numpy()
    status = classify_in_model(effect, is_changed, disease, is_detected, has_source_unit=has_source_unit)
    return pathways.assign(human_effect=effect, human_q_value=human["q"], human_status=status)


def build_untested_table(table: pd.DataFrame, human: pd.DataFrame, effect_name: str) -> pd.DataFrame:
    """Return the changed features of `human` that the model's `table` lacks, measured and large first."""
    changed = human[human["is_changed"]]
    columns = {
        "human_status": table["human_status"].reindex(changed.index, fill_value="not_measured"),
        f"human_{effect_name}": changed["effect"],
        "human_q_value": changed["q"],
        f"disease_{effect_name}": table[f"disease_{effect_name}"].reindex(changed.index),
    }
    untested = changed.filter(["name"]).assign(**columns).rename_axis(table.index.name)
    untested = untested[untested["human_status"].isin(UNTESTED_STATUSES)]
    size = untested[f"human_{effect_name}"].abs().round(6)
    return untested.iloc[np.lexsort([-size, untested["human_status"] == "not_measured"])]


def finalize_statuses(table: pd.DataFrame, effect_name: str, *, is_confounded: bool) -> pd.DataFrame:
    """Clear the calls of confounded arms. Sort by status, then by human weight, then by effect size."""
    if is_confounded:
        table = table.assign(status="undetermined", q_value=np.nan, reversal=np.nan)
    is_off_target = table["status"] == "off_target"
    size = table[f"disease_{effect_name}"].mask(is_off_target, table[f"treatment_{effect_name}"]).abs()
    keys = [-size.round(6)]
    if "human_status" in table:
        is_conserved = table["human_status"] == "conserved"
        keys.append(-(is_conserved * size * table[f"human_{effect_name}"].abs().fillna(0)).round(6))
    return table.iloc[np.lexsort([*keys, table["status"].map(STATUSES.index)])]


def _select_features(fits: ArmFits, indexes: np.ndarray) -> ArmFits:
    return ArmFits(**{name: fit and fit._make(x[indexes] for x in fit) for name, fit in vars(fits).items()})


def _classify_outcome(reversal: Reversal) -> Outcome:
    if np.isnan(reversal.estimate):
        return "no_response"
    if reversal.low > 0 or (reversal.p_value < ALPHA and reversal.estimate > 0):
        return "reversed" if reversal.low > 0 and reversal.p_value < ALPHA else "suggestive"
    if reversal.high < 0 and reversal.worsening_p_value < ALPHA:
        return "worsened"
    return "not_reversed" if reversal.high < _MAX_NEGLIGIBLE_REVERSAL else "inconclusive"
