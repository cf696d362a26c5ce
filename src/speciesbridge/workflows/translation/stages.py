"""The main job: load, check, fit, label, verify and test."""

from typing import NamedTuple

from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.inference.gene_calls import GeneCalls, call_genes
from speciesbridge.methods.protocol import MethodSettings
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.options import Progress
from speciesbridge.preprocessing.candidates import read_candidates
from speciesbridge.preprocessing.labels import read_labels
from speciesbridge.results.translation import Translation
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.workflows.alignment import Alignment, align_to_target
from speciesbridge.workflows.input_checks import check_sources, check_tissues
from speciesbridge.workflows.pipeline import label_and_verify
from speciesbridge.workflows.translation.assembly import build_translation
from speciesbridge.workflows.translation.options import TranslateOptions


class TranslatedTarget(NamedTuple):
    """A result with the intermediate values that a meta-analysis needs."""

    translation: Translation
    alignment: Alignment
    calls: GeneCalls


def translate_signatures(
    signatures: list[MappedSignature],
    target: Cohort,
    options: TranslateOptions,
    progress: Progress | None = None,
) -> TranslatedTarget:
    """Infer the labels, genes and pathways of one target, with a verdict."""
    # Load
    samples, genes = target.expression.index, target.expression.columns
    gene_sets = load_gene_sets(options.gene_sets)
    known = None if options.known is None else read_labels(options.known, samples, strict=True)
    candidates = read_candidates(options.candidates, genes if target.species == "human" else None)

    # Align and check
    alignment = align_to_target(
        signatures, target, options, known=known, candidates=candidates, is_continuous=options.all_patients
    )
    input_checks = [*check_sources(signatures, options), *check_tissues(signatures, target, options)]

    # Label and verify
    settings = MethodSettings(options.method, options.l1_ratio, options.seed, progress=progress)
    labeling, verdict = label_and_verify(alignment.problem, settings, input_checks, alignment.phenotypes)

    # Test
    calls = call_genes(alignment.problem, labeling, settings)
    translation = build_translation(alignment, labeling, verdict, calls, gene_sets, options)
    return TranslatedTarget(translation, alignment, calls)
