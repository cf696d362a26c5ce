"""For each real human cohort, rank all the model cohorts: does the right disease lead?

Name `labelled` or `unlabelled` to measure only that. The scores, checks and order are those of `compare`
with its defaults; pathways, components and intervals are left out.
"""

import itertools
import sys
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy_cohorts import MANIFEST, list_pairs, load_cohort
from timing import print_table

import speciesbridge as sb
from speciesbridge.inference.tissue_identity import MAX_SCORE_GAP, are_different_tissues
from speciesbridge.signatures.mapping import map_signature
from speciesbridge.stats.agreement import compute_cosine
from speciesbridge.workflows.comparison.labeled import prepare_pairs
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.comparison.prepared_cohort import select_shared_genes
from speciesbridge.workflows.comparison.ranking import build_ranking_table
from speciesbridge.workflows.comparison.scoring import MIN_COSINE, score_by_cosine
from speciesbridge.workflows.comparison.source_checks import check_sources_against_target
from speciesbridge.workflows.comparison.unlabeled import compare_to_unlabeled
from speciesbridge.workflows.input_checks import check_sources

OPTIONS = CompareOptions(resamples=0)
# Totaled apart from the other 16, so that those totals are comparable with version 0.2.0.
ADDITIONAL_COHORTS = [
    "human_tb_GSE19439",
    "human_tb_GSE28623",
    "human_influenza_GSE30550",
    "human_rcc_GSE781",
]
# The candidates for leaving one disease out, in ascending order. The first of equally good ones is chosen.
SCORE_GAPS = (0.2, MAX_SCORE_GAP, 0.6)
MIN_COSINES = {"labelled": (0.1, 0.15, MIN_COSINE, 0.25, 0.3), "unlabelled": (None,)}


@cache
def load_signature(name):
    return map_signature(sb.fit_signature(replace(load_cohort(name), name=name)))


def find_right_models():
    """By human cohort, the models that accuracy_runs.tsv pairs with a cohort of its disease."""
    pairs = pd.DataFrame(list_pairs(), columns=["source", "target"])
    pairs["disease"] = [MANIFEST[name]["disease"] for name in pairs["target"]]
    by_disease = pairs.groupby("disease")["source"].unique()
    models = {row.target: by_disease[row.disease] for row in pairs.itertuples()}
    return models | {"human_t2d_GSE19420": models["human_obesity_GSE137631"]}


def score_labeled(sources, target):
    for source, prepared_target, _ in prepare_pairs(sources, target, OPTIONS):
        with patch("speciesbridge.workflows.comparison.scoring.MIN_COSINE", -1):  # see `apply_min_cosine`
            score = score_by_cosine(*select_shared_genes(source, prepared_target))
        yield score


def apply_min_cosine(score, min_cosine):
    if min_cosine is None or score.score >= min_cosine:
        return score
    return replace(score, failures=("The cosine is too low.",), has_high_score=False)


def check_with_gap(sources, design_checks, target, max_gap):
    with patch(
        "speciesbridge.inference.tissue.are_different_tissues",
        partial(are_different_tissues, max_gap=max_gap),
    ):
        return list(check_sources_against_target(sources, design_checks, target.signature, OPTIONS))


def score_unlabeled(sources, target):
    return (result.score for result in compare_to_unlabeled(sources, target.samples.cohort, OPTIONS))


def get_right_rank(ranking, right_models):
    """The best rank of a right model among the rows of `ranking`. A tie counts against it."""
    is_right, ranks = ranking.index.isin(right_models), ranking["rank"]
    return 1 + (ranks[~is_right] <= ranks[is_right].min()).sum()


def compute_score_auc(scores, is_right):
    """The fraction of pairs of a right and another model in which the right one scores higher, or NaN."""
    is_higher = np.greater.outer(scores[is_right].to_numpy(), scores[~is_right].to_numpy())
    return is_higher.mean() if is_higher.size else np.nan


def measure_ranking(ranking, right_models, is_same_tissue):
    is_right, is_credible = ranking.index.isin(right_models), ranking["credible"]
    is_same = is_same_tissue[ranking.index]
    return {
        "rank": get_right_rank(ranking, right_models),
        "same-tissue rank": get_right_rank(ranking[is_same], right_models),
        "rank by score alone": get_right_rank(ranking.assign(rank=-ranking["score"]), right_models),
        "same-tissue AUC": compute_score_auc(ranking["score"][is_same], is_right[is_same]),
        "first": ranking.index[0],
        "first score": ranking["score"].iloc[0],
        "right score": ranking["score"][is_right].iloc[0],
        "right failure": ranking["not_credible_reason"][is_right].iloc[0],
        "chance": is_right.mean(),
        "same-tissue chance": is_right[is_same].mean(),
        "right": is_right.sum(),
        "right credible": is_credible[is_right].sum(),
        "same tissue": (is_same & ~is_right).sum(),
        "same tissue credible": is_credible[is_same & ~is_right].sum(),
        "other tissue": (~is_same).sum(),
        "other tissue credible": is_credible[~is_same].sum(),
    }


def get_diseases(right_models):
    """By human cohort, a key that is equal for cohorts with the same right models."""
    return pd.Series({name: " ".join(sorted(models)) for name, models in right_models.items()})


def get_held_out_ranks(tables, right_models):
    """Each cohort's rank under the constants that put the right model first most often for other diseases."""
    ranks = pd.DataFrame({index: table["rank"] for index, table in enumerate(tables)})
    diseases = get_diseases(right_models)
    return pd.Series(
        {
            name: ranks.loc[name, (ranks[diseases != disease] == 1).sum().idxmax()]
            for name, disease in diseases.items()
        }
    )


def print_results(mode, table):
    details = ["same-tissue AUC", "first", "first score", "right score", "right failure"]
    columns = ["rank", "same-tissue rank", *details]
    print_table([mode, *columns], table[columns].itertuples())
    totals = {}
    for label, rows in (
        ("main", table.drop(ADDITIONAL_COHORTS)),
        ("additional", table.loc[ADDITIONAL_COHORTS]),
    ):
        ranks = rows.filter(like="rank")
        totals[f"{len(rows)} {label} cohorts"] = {
            **(ranks == 1).sum().add_suffix(" is 1"),
            "rank is at most 3": (rows["rank"] <= 3).sum(),
            "mean reciprocal rank": (1 / rows["rank"]).mean(),
            "mean same-tissue AUC": rows["same-tissue AUC"].mean(),
            "cohorts with an AUC": rows["same-tissue AUC"].count(),
            **rows.drop(columns=[*ranks, *details]).sum(),
        }
    print_table([mode, *totals], pd.DataFrame(totals).itertuples())


def print_nearest_diseases(right_models, tissues):
    """For each human cohort, the most similar one of the same tissue and another disease, by cosine."""
    diseases = get_diseases(right_models)
    effects = pd.DataFrame({name: load_signature(name).genes["effect"] for name in right_models})
    rows = []
    for name, disease in diseases.items():
        cosines = {
            other: float(compute_cosine(*effects[[name, other]].dropna().to_numpy().T))
            for other in diseases.index[diseases != disease]
            if tissues[other] == tissues[name]
        }
        if cosines:
            rows.append((name, max(cosines, key=cosines.get), max(cosines.values())))
    print_table(["human cohort", "nearest of another disease", "cosine"], rows)


def main():
    modes = {"labelled": score_labeled, "unlabelled": score_unlabeled}
    modes = {name: function for name, function in modes.items() if name in sys.argv} or modes
    tissues = pd.Series({name: entry["tissue"] for name, entry in MANIFEST.items()})
    sources = [load_signature(name) for name in tissues.index if not name.startswith("human")]
    design_checks = [check_sources([source], OPTIONS) for source in sources]
    results = {
        mode: {each: {} for each in itertools.product(SCORE_GAPS, MIN_COSINES[mode])} for mode in modes
    }
    right_models = find_right_models()
    for name, models in right_models.items():
        target = load_signature(name)
        checks = {gap: check_with_gap(sources, design_checks, target, gap) for gap in SCORE_GAPS}
        for mode, score_sources in modes.items():
            scores = list(score_sources(sources, target))
            for (gap, min_cosine), rows in results[mode].items():
                pairs = zip(scores, checks[gap], strict=True)
                checked = [replace(apply_min_cosine(score, min_cosine), checks=each) for score, each in pairs]
                ranking = build_ranking_table(checked, min_score=-1).set_index("source")
                rows[name] = measure_ranking(ranking, models, tissues == tissues[name])
    print(f"{len(sources)} models\n")
    first_models = {}
    for mode, by_constants in results.items():
        tables = {key: pd.DataFrame.from_dict(rows, orient="index") for key, rows in by_constants.items()}
        table = tables[MAX_SCORE_GAP, MIN_COSINE if mode == "labelled" else None]
        table["held-out rank"] = get_held_out_ranks(tables.values(), right_models)
        print_results(mode, table)
        first_models[mode] = table["first"].drop(ADDITIONAL_COHORTS)
    if len(first_models) == 2:
        is_equal = first_models["labelled"] == first_models["unlabelled"]
        print(f"The same model is first in both modes for {is_equal.sum()} of {len(is_equal)} cohorts.\n")
    print_nearest_diseases(right_models, tissues)


if __name__ == "__main__":
    main()
