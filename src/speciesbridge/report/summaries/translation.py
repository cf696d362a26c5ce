"""The text summary of a translation."""

import pandas as pd

from speciesbridge.model.records import DatasetRecord, TranslationRecord
from speciesbridge.report.summaries.checks import list_checks
from speciesbridge.report.summaries.datasets import describe_contrasts, describe_samples
from speciesbridge.storage.run_directory import Tables

_SCORE_HEADERS = {
    "auc": "AUC",
    "balanced_accuracy": "bal. accuracy",
    "gene_f": "gene F",
    "signed_gene_f": "signed",
    "pathway_f": "pathway F",
    "signed_pathway_f": "signed",
}


def summarize_translation(tables: Tables, record: TranslationRecord) -> str:
    """Format the verdict, the findings, any evaluation scores, and last the inputs and notes."""
    verdict = record["verdict"]
    lines = [*_describe_verdict(record), ""]
    if verdict is None or verdict["supported"]:
        lines += _describe_findings(tables, record)
    if record["target"] is not None:
        lines.append(_describe_groups(tables["samples"], record))
    if "reported_evaluation" in tables and verdict and verdict["supported"]:
        lines += ["", "Against the true labels, the lists reported above:"]
        lines += [
            f"  {sentence}"
            for sentence in describe_reported_scores(tables["reported_evaluation"].reset_index())
        ]
    if "evaluation" in tables:
        scores = tables["evaluation"][list(_SCORE_HEADERS)].rename_axis(None)
        table = scores.to_string(float_format="%.2f", na_rep="-", header=list(_SCORE_HEADERS.values()))
        lines += ["", "Against the true labels, lists remade from the orthologs by the paper's rule:", table]
    lines += ["", *(_describe_dataset("Source", source) for source in record["sources"])]
    lines += describe_contrasts(record["sources"])
    if record["target"] is not None:
        lines.append(_describe_dataset("Target", record["target"]))
    return "\n".join([*lines, *(f"Note: {note}" for note in record["notes"])])


def describe_reported_scores(scores: pd.DataFrame) -> list[str]:
    """Return a sentence per row of the table `reported_evaluation`, whose index is a column."""
    return [
        f"{row['list'].capitalize()}: {row['correct']:,} of the {row['reported']:,} reported are among the "
        f"{row['true']:,} true ones (precision {row['precision']:.2f}, recall {row['recall']:.2f}, "
        f"F {row['f']:.2f})."
        for row in scores.to_dict("records")
    ]


def _describe_verdict(record: TranslationRecord) -> list[str]:
    verdict, method = record["verdict"], record["parameters"]["method"]
    if verdict is None:
        return [
            "NOT CHECKED IN HUMANS. With no target, these are the source's own results under human names."
        ]
    reasons = [f"  {f'[{outcome}]' if outcome else '-'} {reason}" for outcome, reason in list_checks(verdict)]
    if verdict["supported"]:
        return [f"SUPPORTED (method {method})", *reasons]
    advice = [f"  - {step}" for step in verdict["advice"]]
    heading = f"UNSUPPORTED (method {method}). No gene or pathway is called."
    return [heading, *reasons, *(["What to try:", *advice] if advice else [])]


def _describe_dataset(role: str, dataset: DatasetRecord) -> str:
    scale = f", read as {dataset['scale']}" if "samples" in dataset else ""
    line = f"{role}: {dataset['name']}, {describe_samples(dataset)}{scale}, {dataset['genes']:,} genes"
    if "orthologs" in dataset:
        line += f" ({', '.join(f'{count:,} {status}' for status, count in dataset['orthologs'].items())})"
    return line


def _describe_groups(samples: pd.DataFrame, record: TranslationRecord) -> str:
    if record["parameters"]["all_patients"]:
        return "Groups: none, as all samples are patients. A higher score is more like the source's cases."
    case_count = int((samples["label"] == "case").sum())
    return (
        f"Groups: {case_count:,} samples are more like the source's cases, and {len(samples) - case_count:,} "
        "more like its controls. Among patients alone, such groups are severe and mild."
    )


def _describe_findings(tables: Tables, record: TranslationRecord) -> list[str]:
    genes, pathways = tables["genes"], tables["pathways"]
    called = genes[genes["called"]]
    up_count = int((called["log2_fold_change"] > 0).sum())
    outcome = "track the score" if record["parameters"]["all_patients"] else "called"
    top = f" Top: {', '.join(called.index[:6])}." if len(called) else ""
    directions = f"{up_count:,} up, {len(called) - up_count:,} down"
    found = pathways[pathways["called"]]
    if "representative" in found:
        found = found[found["representative"] == found.index]
    top_pathways = f" Top: {'; '.join(found['name'].head(3))}." if len(found) else ""
    return [
        f"Genes: {len(called):,} of {record['tested_genes']:,} {outcome} ({directions}).{top}",
        f"Pathways: {pathways['called'].sum():,} of {len(pathways):,} called, with the tested genes as "
        f"background.{top_pathways}",
    ]
