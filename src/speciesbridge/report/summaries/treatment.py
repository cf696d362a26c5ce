"""The text summary of a treatment assessment, and the wording that its page shares."""

import math

import pandas as pd

from speciesbridge.model.treatment_record import STATUSES, TreatmentRecord
from speciesbridge.report.summaries.datasets import describe_samples, format_count
from speciesbridge.stats.reversal import ALPHA
from speciesbridge.storage.run_directory import Tables

OUTCOME_LABELS = {
    "reversed": "Reversed",
    "suggestive": "Possibly reversed",
    "not_reversed": "Not reversed",
    "worsened": "Worsened",
    "inconclusive": "Inconclusive",
    "no_response": "No disease response",
    "confounded": "Confounded",
}
ANIMAL_ONLY_LABEL = "Reversed in the animals, not shown for the human disease"
MEASURE_LABELS = {
    "animal": "In the animals",
    "human_weighted": "Weighted by the human disease",
    "disease_specific": "Beyond its effect in healthy animals",
}
STATUS_LABELS = {
    "rescued": "rescued",
    "not_rescued": "not rescued",
    "worsened": "worsened",
    "off_target": "off-target",
    "undetermined": "undetermined",
}
_CONCLUSIONS = {
    "reversed": "The treatment reverses {estimate:.0%} of the disease response in the animals.",
    "suggestive": "The treatment appears to reverse {estimate:.0%} of the disease response in the animals, "
    "but the interval and the permutation test do not both confirm it.",
    "not_reversed": "The treatment reverses little or none of the disease response in the animals.",
    "worsened": "The treatment moves the animals further from the controls.",
    "inconclusive": "These animals cannot show whether the treatment reverses the disease response.",
    "no_response": "The disease response cannot be distinguished from noise, so no share of it is estimated.",
    "confounded": "The arms coincide with a batch or with sex, so nothing is estimated or called.",
}
_LISTED_GENE_COUNT = 8
_LISTED_PATHWAY_COUNT = 3


def get_outcome_label(reversals: pd.DataFrame, record: TreatmentRecord) -> str:
    """Label the outcome. `reversals` is indexed by measure."""
    outcomes = reversals["outcome"]
    if outcomes["animal"] == "reversed" and record["target"] and outcomes.get("human_weighted") != "reversed":
        return ANIMAL_ONLY_LABEL
    return OUTCOME_LABELS[outcomes["animal"]]


def describe_conclusion(reversals: pd.DataFrame) -> str:
    animal = reversals.loc["animal"]
    return _CONCLUSIONS[animal["outcome"]].format(estimate=animal["estimate"])


def list_evidence(reversals: pd.DataFrame, record: TreatmentRecord) -> list[str]:
    """Return a sentence per measure, limit of the design, and check of the target."""
    if record["problems"]:
        return record["problems"]
    sentences = [
        f"{MEASURE_LABELS[str(name)]}: {_format_reversal(row)}." for name, row in reversals.iterrows()
    ]
    if record["min_p_value"] >= ALPHA:
        sentences.append(
            f"The disease and treated arms are too small for p < {ALPHA}: their smallest possible p is "
            f"{record['min_p_value']:.2g}. Four animals in each are enough, or five if they are paired."
        )
    if use := record["target_use"]:
        sentences.append(
            ("" if use["is_used"] else "The target does not weigh the reversal. ") + " ".join(use["reasons"])
        )
    return sentences


def describe_arms(record: TreatmentRecord) -> list[str]:
    """Return each arm's role, values and size."""
    return [
        f"{name.replace('_', ' ')} {' or '.join(map(repr, arm['levels']))} ({arm['samples']} samples"
        + (f" of {arm['subjects']} subjects)" if arm["subjects"] < arm["samples"] else ")")
        for name, arm in record["arms"].items()
    ]


def summarize_treatment(tables: Tables, record: TreatmentRecord) -> str:
    """Format the outcome and its evidence, the inputs, and the genes and pathways of each status."""
    reversals, genes, pathways = tables["reversal"], tables["genes"], tables["pathways"]
    lines = [
        f"{get_outcome_label(reversals, record).upper()}. {describe_conclusion(reversals)}",
        *(f"  - {sentence}" for sentence in list_evidence(reversals, record)),
        "",
    ]
    for role, each in (("Source", record["sources"][0]), ("Target", record["target"])):
        if each:
            lines.append(f"{role}: {each['name']}, {describe_samples(each)}, {each['genes']:,} genes")
    lines.append(f"Arms: {', '.join(describe_arms(record))}.")
    for title, table in (("Genes", genes), ("Pathways", pathways)):
        counts = (f"{(table['status'] == status).sum():,} {STATUS_LABELS[status]}" for status in STATUSES)
        lines.append(f"{title}: {', '.join(counts)}.")
    for status in STATUSES[:-1]:
        selected = (table[table["status"] == status] for table in (genes, pathways))
        if examples := _format_examples(*selected):
            lines.append(f"{STATUS_LABELS[status].capitalize()}: {examples}")
    if "untested_genes" in tables:
        untested_genes, untested_pathways = tables["untested_genes"], tables["untested_pathways"]
        total = " and ".join(
            [format_count(len(untested_genes), "gene"), format_count(len(untested_pathways), "pathway")]
        )
        examples = _format_examples(untested_genes, untested_pathways)
        lines.append(f"Human biology that the model lacks, and so cannot test: {total}. {examples}".rstrip())
    return "\n".join([*lines, *(f"Note: {note}" for note in record["notes"])])


def _format_reversal(row: pd.Series) -> str:
    if math.isnan(row["estimate"]):
        response = "disease response" + " along the human genes" * (row.name == "human_weighted")
        return f"no estimate, as the {response} is not significant (p = {row['response_p_value']:.2g})"
    interval = "unbounded" if math.isinf(row["low"]) else f"{row['low']:.2f} to {row['high']:.2f}"
    test = "" if math.isnan(row["p_value"]) else f", permutation p = {row['p_value']:.2g}"
    if row["outcome"] == "worsened":
        test = f", permutation p = {row['worsening_p_value']:.2g} for worsening"
    return f"reversal {row['estimate']:.2f} (95% interval {interval}){test}"


def _format_examples(genes: pd.DataFrame, pathways: pd.DataFrame) -> str:
    parts = [", ".join(genes.index[:_LISTED_GENE_COUNT]), "; ".join(pathways["name"][:_LISTED_PATHWAY_COUNT])]
    return " ".join(f"{part}." for part in parts if part)
