"""Figures of a translation's pathways."""

import numpy as np
import pandas as pd

from speciesbridge.report import charts
from speciesbridge.report.data import TranslationData, cache_table
from speciesbridge.report.figures.translation_samples import get_role_names
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, GRAY, LIGHT_GRAY, ORANGE, SKY_BLUE

_MAX_ROWS_PER_CATEGORY = 8
_MAX_ROWS_SINGLE_CATEGORY = 20


def get_found_by_labels(data: TranslationData) -> dict[str, str]:
    """Return the display label of each value of `found_by`."""
    source, _ = get_role_names(data)
    return {
        "both": "both",
        "translation": "translation only",
        "animal": f"{source} only",
        "opposite": "both, opposite ways",
        "ranked": "ranked test only",
    }


@cache_table
def select_found_pathways(data: TranslationData) -> pd.DataFrame:
    """Select the called pathways, then the source's, then the ranked test's, with its `direction` and `q`."""
    pathways = data.tables["pathways"]
    if "found_by" not in pathways:
        pathways = pathways.assign(found_by=np.where(pathways["called"], "animal", ""))
    uncalled = pathways[~pathways["called"]]
    parts = {"": pathways[pathways["called"]], "animal_": uncalled[uncalled["found_by"] != ""]}
    if "ranked_called" in pathways:
        parts["ranked_"] = uncalled[(uncalled["found_by"] == "") & uncalled["ranked_called"]].assign(
            found_by="ranked"
        )
    found = pd.concat(
        part.assign(q=part[f"{prefix}q_value"], direction=part[f"{prefix}direction"]).sort_values(
            "q", kind="stable"
        )
        for prefix, part in parts.items()
        if f"{prefix}direction" in part
    )
    return found.assign(found_by=found["found_by"].map(get_found_by_labels(data)))


def select_representative_rows(pathways: pd.DataFrame) -> pd.DataFrame:
    """Keep the first of the rows that share a representative. Version 0.2.0 stored none."""
    return pathways.drop_duplicates("representative") if "representative" in pathways else pathways


def plot_pathway_overlap(data: TranslationData) -> Spec:
    counts = (
        select_found_pathways(data)["found_by"]
        .value_counts()
        .reindex(list(get_found_by_labels(data).values()), fill_value=0)
    )
    if "ranked_called" not in data.tables["pathways"]:
        counts = counts.iloc[:-1]
    chart = data.create_chart(
        "pathway_overlap", counts.rename_axis("found_by").reset_index(name="pathways")
    ).encode(
        x=encode_field("pathways:Q", title="Pathways", axis={"format": ",d", "tickMinStep": 1}),
        y=charts.encode_rows("found_by"),
    )
    bars = chart.set_mark("bar").encode(color=charts.encode_color("found_by", _get_colors(data), legend=None))
    return (bars + chart.set_mark("text", align="left", dx=4).encode(text="pathways:Q")).set_properties(
        height=125
    )


def plot_top_pathways(data: TranslationData) -> Spec:
    found = select_found_pathways(data)
    colors = {name: color for name, color in _get_colors(data).items() if name in set(found["found_by"])}
    max_count = _MAX_ROWS_PER_CATEGORY if len(colors) > 1 else _MAX_ROWS_SINGLE_CATEGORY
    top = pd.concat(
        [
            select_representative_rows(found[found["found_by"] == category]).head(max_count)
            for category in colors
        ]
    )
    table = top[["pathway", "name", "direction", "found_by", "q"]].assign(
        label=get_unique_labels(top), log_q=-np.log10(top["q"].clip(1e-300))
    )
    chart = data.create_chart("top_pathways", table).encode(
        x=encode_field("log_q:Q", title="−log10 q"), y=charts.encode_rows("label")
    )
    points = chart.set_mark("point", filled=True, size=110, opacity=1).encode(
        color=charts.encode_color("found_by", colors, legend={"symbolType": "square", "columns": 2}),
        shape=encode_field(
            "direction:N",
            scale=charts.build_scale({"up": "triangle-up", "down": "triangle-down"}),
            legend={"symbolFillColor": BLACK},
        ),
        tooltip=charts.build_tooltip(
            name="Pathway", pathway="Id", direction="Direction", found_by="Found by", q="q|.2~g"
        ),
    )
    stems = chart.set_mark("rule", color=LIGHT_GRAY).encode(x2={"datum": 0})
    return (stems + points).set_properties(width=300, height=19 * len(table))


def get_unique_labels(pathways: pd.DataFrame) -> pd.Series:
    """Return each `name`, with the pathway id appended to duplicates so that each has its own row."""
    names = pathways["name"]
    return names.where(~names.duplicated(keep=False), names + " (" + pathways["pathway"] + ")")


def _get_colors(data: TranslationData) -> dict[str, str]:
    return dict(zip(get_found_by_labels(data).values(), [BLUE, ORANGE, SKY_BLUE, BLACK, GRAY], strict=True))
