"""The tables and record of a comparison, assembled into its result."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from speciesbridge.errors import format_items
from speciesbridge.model.membership import is_member, join_indexes
from speciesbridge.model.records import ComparisonRecord, PairRecord
from speciesbridge.results.comparison import Comparison
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.storage.command import format_repeat_command
from speciesbridge.storage.record import to_json_value
from speciesbridge.workflows.comparison.genes import build_shortlist
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.comparison.outcome import Outcome, TargetAnalysis
from speciesbridge.workflows.comparison.pathways import MAX_LACKING_FRACTION, MIN_SCORE
from speciesbridge.workflows.comparison.ranking import SourceScore, build_ranking_table, format_conclusion
from speciesbridge.workflows.comparison.schema import concatenate_table
from speciesbridge.workflows.comparison.scoring import MIN_COSINE
from speciesbridge.workflows.comparison.translation_preference import describe_translation_preference
from speciesbridge.workflows.run_record import build_pair_record

_SOURCE_TABLES = ("agreement", "pathways", "components", "projections", "selected_genes")
_THRESHOLDS = {
    "credible_cosine": MIN_COSINE,
    "pathway_score": MIN_SCORE,
    "lacking_below": MAX_LACKING_FRACTION,
}


def build_comparison(
    sources: list[MappedSignature], analyses: list[TargetAnalysis], outcome: Outcome, options: CompareOptions
) -> Comparison:
    """Rank the sources and join their tables. The targets of `outcome` precede the others."""
    analyses = sorted(analyses, key=lambda each: each not in outcome.members)
    first = analyses[0]
    ranking = concatenate_table("ranking", [_rank_sources(outcome.scores, first, outcome.name)])
    names = [source.signature.name for source in sources]
    order = [names.index(name) for name in ranking["source"]]
    eligible = [index for index in order if not outcome.scores[index].checks.failures]
    credible = ranking.loc[ranking["credible"], "source"].tolist()

    tables = {"ranking": ranking}
    gene_sources = [names[index] for index in order if outcome.genes]
    genes = tables["genes"] = concatenate_table(
        "genes",
        [outcome.genes[name] for name in gene_sources],
        is_pooled=outcome.estimates is not None,
        source=gene_sources,
    )
    shortlist = build_shortlist(genes[is_member(genes["source"], [names[i] for i in eligible])], credible)
    tables["shortlist"] = concatenate_table("shortlist", [shortlist], is_pooled=outcome.estimates is not None)
    for name in (*_SOURCE_TABLES, "pilot") if options.pilot else _SOURCE_TABLES:
        pairs = [(each, index) for each in analyses for index in order if name in each.results[index].tables]
        tables[name] = concatenate_table(
            name,
            [each.results[index].tables[name] for each, index in pairs],
            source=[names[index] for _, index in pairs],
            target=[each.dataset.name for each, _ in pairs],
        )
    if len(analyses) > 1:
        rankings = [_rank_sources(each.scores, each, each.dataset.name) for each in analyses]
        tables["target_rankings"] = concatenate_table("ranking", rankings)
    if outcome.estimates is not None:
        tables["target_genes"] = concatenate_table("target_genes", [outcome.estimates])
    signatures = [*sources, *(each.signature for each in analyses if each.signature)]
    tables["effects"] = _build_effect_table(signatures)

    notes = [note for each in analyses for result in each.results for note in result.notes]
    notes += [*outcome.notes, *_describe_checks(outcome.scores)]
    if first.signature and len(outcome.members) == 1:
        notes += describe_translation_preference([sources[i] for i in eligible], first.signature, options)
    measure = "cosine" if first.signature else "strength"
    pair_records = [
        build_pair_record("compare", sources, each.dataset, options, uses_target_groups=bool(each.signature))
        for each in analyses
    ]
    record: ComparisonRecord = {
        **_merge_records(pair_records, notes),
        "other_targets": [each["target"] for each in pair_records[1:] if each["target"]],
        "labelled": first.signature is not None,
        "ranked_by": measure,
        "thresholds": to_json_value(_THRESHOLDS),
        "credible": credible,
        "conclusion": format_conclusion(ranking, outcome.name, measure),
    }
    targets = [each["target"] for each in pair_records if each["target"]]
    record["effect_unit"] = outcome.effect_unit or record["effect_unit"]
    record["command"] = format_repeat_command("compare", record["sources"], targets, record["parameters"])
    return Comparison(tables, record)


def _build_effect_table(signatures: list[MappedSignature]) -> pd.DataFrame:
    """Join the effects by human gene, in name order."""
    genes, rows = join_indexes([each.genes.index for each in signatures])
    effects = np.array(
        [
            take(each.genes["effect"].to_numpy(), own, allow_fill=True)
            for each, own in zip(signatures, rows, strict=True)
        ]
    )
    names = [each.signature.name for each in signatures]
    return pd.DataFrame(effects.T, genes.rename("symbol" if "gene" in names else "gene"), names)


def _rank_sources(scores: list[SourceScore], analysis: TargetAnalysis, target_name: str) -> pd.DataFrame:
    return build_ranking_table(scores, min_score=-1 if analysis.signature else 0).assign(target=target_name)


def _describe_checks(scores: Sequence[SourceScore]) -> list[str]:
    notes = [note for score in scores for note in score.checks.notes]
    if unconfirmed := [score.source for score in scores if score.checks.is_unconfirmed]:
        notes.append(
            f"The tissue of {format_items(unconfirmed)} could not be compared with the target's, which needs "
            "the expression levels of thousands of genes. Check that it is the same."
        )
    return notes


def _merge_records(records: list[PairRecord], notes: list[str]) -> PairRecord:
    """Merge the record of each target into that of the first."""
    record = records[0]
    record["notes"] = [*dict.fromkeys([*notes, *(note for each in records for note in each["notes"])])]
    for other in records[1:]:
        record["found_subjects"] |= other["found_subjects"]
    return record
