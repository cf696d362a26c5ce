"""The meta-analysis, verdict and record of several targets, assembled into their result."""

from dataclasses import asdict, replace

import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.methods.registry import METHODS
from speciesbridge.model.records import PairRecord
from speciesbridge.model.replication_record import ReplicationRecord
from speciesbridge.model.signature import Signature
from speciesbridge.model.verdict import Verdict
from speciesbridge.preprocessing.candidates import read_candidates
from speciesbridge.report.check_messages import replication as messages
from speciesbridge.results.replication import Replication
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.signatures.pooling import pool_statistics
from speciesbridge.storage.command import format_repeat_command
from speciesbridge.storage.record import to_json_value
from speciesbridge.workflows.replication import tables as builders
from speciesbridge.workflows.replication.analysis import TargetAnalysis
from speciesbridge.workflows.replication.pooling import pool_analyses
from speciesbridge.workflows.replication.units import (
    is_convertible,
    select_pooled_unit,
    select_unit,
)
from speciesbridge.workflows.run_record import build_pair_record
from speciesbridge.workflows.translation.options import TranslateOptions


def build_replication(
    signatures: list[MappedSignature],
    analyses: list[TargetAnalysis],
    shared: pd.DataFrame,
    options: TranslateOptions,
) -> Replication:
    """Pool the supported targets. If there is none, the others are pooled and nothing is called."""
    eligible = [x for x in analyses if x.is_supported] or [x for x in analyses if x.status == "unsupported"]
    if not eligible:
        reasons = " ".join(f"{each.name}: {each.reason}" for each in analyses)
        raise InputError(f"No target can be analyzed. {reasons}", "target")
    unit = select_unit(eligible)
    members = [each for each in eligible if is_convertible(each, unit)]
    analyses = [_exclude_other_unit(x, unit) if x.is_supported and x not in members else x for x in analyses]

    pooled_unit = select_pooled_unit(members, unit)
    genes, estimates, *_ = pool_analyses(members, unit)
    if not members[0].is_supported:
        genes, estimates = genes.assign(called=False, replication_count=0), estimates.assign(called=False)
    pooled, candidates = pool_statistics(signatures), read_candidates(options.candidates, None)
    genes = builders.build_gene_table(genes, members, signatures, pooled, candidates)
    tables = {
        "targets": builders.build_target_table(analyses, shared),
        "samples": builders.build_sample_table(analyses),
        "genes": genes,
        "pathways": builders.build_pathway_table(genes, members, pooled, load_gene_sets(options.gene_sets)),
        "target_genes": estimates,
        "shared_samples": shared,
    }

    translations = {each.name: each.translation for each in analyses if each.translation}
    notes = [
        *messages.describe_shared_samples(shared),
        *messages.describe_conversion([each.name for each in members if each.unit != unit]),
        *messages.describe_covariates(options.covariates, {x: y.record for x, y in translations.items()}),
    ]
    advice = [step for each in translations.values() if each.verdict for step in each.verdict.advice]
    verdict = messages.build_replication_verdict(tables["targets"], genes, advice)
    record = _build_record(signatures, analyses, options, notes, verdict, unit=unit, pooled_unit=pooled_unit)
    for name, translation in translations.items():
        # A command with this target alone would keep its shared samples, and reject the others' labels.
        if options.known is not None or (shared["target"] == name).any():
            translations[name] = replace(
                translation, record=translation.record | {"command": record["command"]}
            )
    return Replication(tables, record, translations)


def _exclude_other_unit(analysis: TargetAnalysis, unit: str) -> TargetAnalysis:
    reason = f"The unit of its effects ({analysis.unit}) cannot be converted to the others' ({unit})."
    return replace(analysis, status="excluded", reason=reason)


def _build_record(
    signatures: list[MappedSignature],
    analyses: list[TargetAnalysis],
    options: TranslateOptions,
    notes: list[str],
    verdict: Verdict,
    *,
    unit: str,
    pooled_unit: str,
) -> ReplicationRecord:
    records = [_describe_pair(signatures, each, options) for each in analyses]
    first, targets = records[0], [each["target"] for each in records if each["target"]]
    return {
        **first,
        "kind": "replication",
        "notes": list(dict.fromkeys([*notes, *(note for each in records for note in each["notes"])])),
        "command": format_repeat_command("translate", first["sources"], targets, first["parameters"]),
        "effect_unit": unit,
        "pooled_unit": pooled_unit,
        "found_subjects": {name: x for each in records for name, x in each["found_subjects"].items()},
        "target": None,
        "targets": targets,
        "directories": {x.name: f"target_{number}" for number, x in enumerate(analyses, 1) if x.translation},
        "verdict": to_json_value(asdict(verdict)),
    }


def _describe_pair(
    signatures: list[MappedSignature], analysis: TargetAnalysis, options: TranslateOptions
) -> PairRecord:
    return build_pair_record(
        "translate",
        signatures,
        analysis.dataset,
        options,
        uses_target_groups=isinstance(analysis.dataset, Signature),
        unused_options=[] if METHODS[options.method].uses_l1_ratio else ["l1_ratio"],
    )
