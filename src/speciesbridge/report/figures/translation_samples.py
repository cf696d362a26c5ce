"""Figures of a translation's samples: score, joint PCA, self-training rounds and ROC curve."""

import numpy as np
import pandas as pd

from speciesbridge.report import charts
from speciesbridge.report.data import TranslationData, cache_table
from speciesbridge.report.spec import Channel, Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, ORANGE, RED, SKY_BLUE

MIN_CERTAIN_PROBABILITY = 0.75  # a label with a lower probability is shown as uncertain
GROUP_COLORS = {"case-like": RED, "control-like": BLUE}
_POINT_STYLES = {
    "case-like": (RED, "circle"),
    "control-like": (BLUE, "circle"),
    "case-like, uncertain": (ORANGE, "cross"),
    "control-like, uncertain": (SKY_BLUE, "cross"),
    "case-like, known": (RED, "square"),
    "control-like, known": (BLUE, "square"),
}


def format_group_names(data: TranslationData, labels: pd.Series) -> pd.Series:
    """Add the suffix "-like" to inferred labels, which are not diagnoses."""
    return labels.map(
        lambda label: "patient" if data.record["parameters"]["all_patients"] else f"{label}-like"
    )


def get_target_species(data: TranslationData) -> str:
    return data.record["target"]["species"] if data.record["target"] else "human"


def get_role_names(data: TranslationData) -> tuple[str, str]:
    """Return the source and target species, or "source" and "target" if the species are ambiguous."""
    source, *other_species = {cohort["species"] for cohort in data.record["sources"]}
    target = get_target_species(data)
    return ("source", "target") if other_species or source == target else (source, target)


@cache_table
def rank_samples(data: TranslationData) -> pd.DataFrame:
    """Sort the target's samples by ascending score, and add `rank`, `group` and `certainty`."""
    samples = data.tables["samples"].sort_values(["score", "sample"])
    # Below 0.5 if a classifier's predicted label disagrees with its predicted probability.
    label_probability = samples["probability"].where(samples["label"] == "case", 1 - samples["probability"])
    certainty = np.select(
        [samples["known"], label_probability < MIN_CERTAIN_PROBABILITY], ["known", "uncertain"], "likely"
    )
    return samples.assign(
        rank=np.arange(1, len(samples) + 1),
        group=format_group_names(data, samples["label"]),
        certainty=certainty,
    )


def plot_disease_score(data: TranslationData) -> Spec:
    samples = rank_samples(data)
    samples["category"] = (samples["group"] + ", " + samples["certainty"]).str.removesuffix(", likely")
    chart = data.create_chart("samples", samples).encode(
        x=encode_rank_axis(data, "rank", len(samples)),
        y=encode_field("score:Q", title="Disease score", scale={"zero": False, "padding": 8}),
    )
    size = charts.get_point_size(len(samples))
    if data.record["parameters"]["all_patients"]:
        return chart.set_mark("circle", size=size, color=RED, opacity=1).encode(
            tooltip=charts.build_tooltip(sample="Sample", score="Score|.2f")
        )
    truth_tooltip = {"truth": "True label"} if "truth" in samples else {}
    marks = chart.set_mark("point", filled=True, opacity=0.9).encode(
        **charts.encode_color_and_shape("category", _POINT_STYLES, samples["category"]),
        size=charts.encode_if("datum.certainty == 'likely'", size, 2 * size),
        tooltip=charts.build_tooltip(
            sample="Sample",
            group="Group",
            score="Score|.2f",
            probability="Probability of case|.2f",
            **truth_tooltip,
        ),
    )
    if data.record["cut"] is None:
        return marks
    threshold_rule = charts.build_rule(y=data.record["cut"])
    return threshold_rule + threshold_rule.set_mark("text", text="cut", x=6, dy=-7, align="left") + marks


def plot_joint_pca(data: TranslationData) -> Spec:
    points = data.tables["joint_pca"]
    is_target = points["role"] == "target"
    source, target = get_role_names(data)
    group = (f"{target} " + format_group_names(data, points["label"])).where(
        is_target, f"{source} " + points["label"]
    )
    styles = {
        f"{source} case": (RED, "triangle-up"),
        f"{source} control": (BLUE, "triangle-down"),
        f"{target} case-like": (RED, "circle"),
        f"{target} control-like": (BLUE, "square"),
        f"{target} patient": (RED, "circle"),
    }
    pc1_variance, pc2_variance = data.record["joint_pca_variance"]
    is_source = "datum.role == 'source'"
    table = points.assign(group=group).sort_values("role", ascending=False, kind="stable")  # source on top
    return (
        data.create_chart("joint_pca", table)
        .set_mark("point", filled=True, stroke=BLACK)
        .encode(
            x=encode_field(
                "pc1:Q", title=f"Component 1 ({pc1_variance:.0%} of variance)", scale={"padding": 10}
            ),
            y=encode_field(
                "pc2:Q", title=f"Component 2 ({pc2_variance:.0%} of variance)", scale={"padding": 10}
            ),
            **charts.encode_color_and_shape("group", styles, group),
            size=charts.encode_if(is_source, 90, charts.get_point_size(len(points))),
            strokeWidth=charts.encode_if(is_source, 1, 0),
            opacity=charts.encode_if(is_source, 1, 0.6),
            tooltip=charts.build_tooltip(sample="Sample", cohort="Cohort", group="Group"),
        )
    )


def plot_rounds(data: TranslationData) -> Spec:
    ranks = rank_samples(data).set_index("sample")["rank"]
    rounds = data.tables["rounds"]
    state = format_group_names(data, rounds["label"]) + np.where(rounds["admitted"], "", ", not trained on")
    table = rounds[["round", "sample", "confidence"]].assign(rank=rounds["sample"].map(ranks), state=state)
    colors = GROUP_COLORS | {
        "case-like, not trained on": "#f3cfb2",
        "control-like, not trained on": "#b7d6e8",
    }
    return (
        data.create_chart("rounds", table)
        .add_calculations(left="datum.rank - 0.5", right="datum.rank + 0.5")
        .set_mark("rect", strokeWidth=0.6)
        .encode(
            x=encode_rank_axis(data, "left", len(ranks)),
            x2="right",
            y=encode_field("round:O", title="Round", scale={"paddingInner": 0.12}),
            color=charts.encode_color(
                "state", visible := {key: colors[key] for key in colors if key in set(state)}
            ),
            # A stroke in the fill color hides antialiasing gaps between narrow cells.
            stroke=encode_field("state:N", scale=charts.build_scale(visible)),
            tooltip=charts.build_tooltip(
                sample="Sample", round="Round|d", state="Label", confidence="Confidence|.2f"
            ),
        )
        .set_properties(height=min(24 * int(rounds["round"].max()), 260))
    )


def plot_roc(data: TranslationData) -> Spec:
    samples = data.tables["samples"]
    counts = pd.crosstab(samples["score"], samples["truth"])[["control", "case"]].iloc[::-1]
    rates = np.vstack([[0, 0], counts.cumsum() / counts.sum()])
    table = pd.DataFrame(rates, columns=["false_rate", "true_rate"]).reset_index(names="step")
    curve = (
        data.create_chart("roc", table)
        .set_mark("line", color=RED, strokeWidth=2.5)
        .encode(
            x=charts.encode_fraction("false_rate", "False positive rate"),
            y=charts.encode_fraction("true_rate", "True positive rate"),
            order="step:Q",
            tooltip=charts.build_tooltip(
                false_rate="False positive rate|.2f", true_rate="True positive rate|.2f"
            ),
        )
    )
    auc = data.record["evaluation"]["translation"]["auc"]
    label = charts.build_rule(x=0.97, y=0.05).set_mark(
        "text", text=f"AUC {auc:.2f}", align="right", fontSize=14
    )
    return (charts.build_rule(x=0, y=0, x2=1, y2=1) + curve + label).set_properties(width=300)


def encode_rank_axis(data: TranslationData, field: str, count: int) -> Channel:
    return encode_field(
        f"{field}:Q",
        title=f"{get_target_species(data).capitalize()} samples, ranked by disease score",
        scale={"domain": [0.5, count + 0.5], "nice": False, "zero": False, "padding": 4},
        axis={"format": ",d", "tickMinStep": 1},
    )
