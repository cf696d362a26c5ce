"""Figures of a translation's expression and pathway scores by group and by sample."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.report import charts
from speciesbridge.report.data import Profiles, TranslationData
from speciesbridge.report.figures.profiles import plot_profiles
from speciesbridge.report.figures.translation_pathways import (
    get_unique_labels,
    select_found_pathways,
    select_representative_rows,
)
from speciesbridge.report.figures.translation_samples import encode_rank_axis, rank_samples
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLUE, RED
from speciesbridge.report.summaries.datasets import find_datasets
from speciesbridge.stats.group_summaries import split_by_label, split_by_score, summarize_groups

_MAX_HEATMAP_COLUMNS = 120
_MAX_HEATMAP_ROWS_PER_DIRECTION = 10
_INFERRED_LABELS = {"case": "case-like", "control": "control-like"}


def plot_gene_expression(data: TranslationData, *, genes: Sequence[str] = ()) -> Spec:
    columns = data.tables["expression_columns"].set_index("column")
    values = data.tables["expression"].set_index("gene")[columns.index]
    requested = [genes] if isinstance(genes, str) else list(genes)
    if missing := set(requested).difference(values.index):
        raise InputError(f"This result has no expression of {format_items(sorted(missing))}.")
    is_target = columns.index.str.startswith("target")
    columns["label"] = columns["group"].mask(is_target, columns["group"].replace(_INFERRED_LABELS))
    is_z_scored = {dataset["scale"] == "zscore" for dataset in find_datasets(data.record)}
    title = " or ".join("z-score" if each else "log2 expression" for each in sorted(is_z_scored))
    titles = {gene: gene for gene in requested or values.index[:1]}
    return plot_profiles(data, "gene_expression", Profiles("gene", columns, values), titles, title)


def plot_pathway_groups(data: TranslationData) -> Spec:
    assert data.record["target"] is not None
    samples, found = data.tables["samples"], select_found_pathways(data)
    scores = data.tables["pathway_scores"].set_index("pathway").loc[found["pathway"], samples["sample"]]
    masks = (
        split_by_score(samples["score"].to_numpy())
        if data.record["parameters"]["all_patients"]
        else split_by_label((samples["label"] == "case").to_numpy())
    )
    columns, values = summarize_groups(scores.to_numpy().T, masks)
    columns = columns.assign(
        label=columns["group"].replace(_INFERRED_LABELS), cohort=data.record["target"]["name"]
    )
    profiles = Profiles("pathway", columns, pd.DataFrame(values, scores.index))
    titles = {found["pathway"].iloc[0]: found["name"].iloc[0]}
    return plot_profiles(data, "pathway_groups", profiles, titles, "Pathway score")


def plot_pathway_scores(data: TranslationData) -> Spec:
    found = select_found_pathways(data)
    top = (
        select_representative_rows(found[found["called"]])
        .groupby("direction")
        .head(_MAX_HEATMAP_ROWS_PER_DIRECTION)
    )
    top = top.sort_values("direction", ascending=False, kind="stable")
    samples = rank_samples(data)["sample"].to_numpy()
    scores = data.tables["pathway_scores"].set_index("pathway").loc[top["pathway"], samples].to_numpy()
    bins = np.array_split(np.arange(len(samples)), min(len(samples), _MAX_HEATMAP_COLUMNS))
    table = pd.DataFrame(
        {
            "label": label,
            "sample": samples[ranks[0]] if len(ranks) == 1 else f"mean of {len(ranks)} samples",
            "left": ranks[0] + 0.5,
            "right": ranks[-1] + 1.5,
            "score": row[ranks].mean().round(2),
        }
        for label, row in zip(get_unique_labels(top), scores, strict=True)
        for ranks in bins
    )
    limit = round(max(float(table["score"].abs().quantile(0.98)), 0.1), 1)
    scale = {
        "domain": [-limit, 0, limit],
        "range": [BLUE, "#f7f7f7", RED],
        "interpolate": "lab",
        "clamp": True,
    }
    legend = {"title": "Pathway score", "gradientLength": 120, "gradientThickness": 10, "tickCount": 3}
    return (
        data.create_chart("pathway_scores", table)
        .set_mark("rect")
        .encode(
            x=encode_rank_axis(data, "left", len(samples)) | {"title": "Samples, by disease score"},
            x2="right",
            y=charts.encode_rows("label", scale={"paddingInner": 0.08}),
            color=encode_field("score:Q", scale=scale, legend=legend),
            tooltip=charts.build_tooltip(label="Pathway", sample="Sample", score="Score|.2f"),
        )
        .set_properties(height=19 * len(top))
    )
