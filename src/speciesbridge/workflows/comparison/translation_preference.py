"""Why `translate`, which ignores the target's groups, may prefer another source than `compare`."""

from collections.abc import Sequence

from speciesbridge.errors import InputError
from speciesbridge.parallel import map_in_threads
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.accuracy import compute_balanced_accuracy
from speciesbridge.workflows.alignment import align_to_target
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.comparison.resampling import label_with_source


def describe_translation_preference(
    ranked_sources: Sequence[MappedSignature], target: MappedSignature, options: CompareOptions
) -> list[str]:
    """Return a note if the strongest supported translation is not that of `ranked_sources[0]`."""
    if len(ranked_sources) < 2 or not target.signature.has_groups:
        return []
    try:
        problem = align_to_target(list(ranked_sources), target.samples.cohort, options).problem
    except InputError:  # translate rejects these inputs, so it has no preference
        return []
    runs = list(
        map_in_threads(lambda source: label_with_source(source, problem, options.seed), problem.sources)
    )
    keys = [(run.verdict.supported, run.verdict.evidence["strength"]) for run in runs]
    preferred = keys.index(max(keys))
    if preferred == 0 or not runs[preferred].verdict.supported:
        return []
    name, best_name = (ranked_sources[index].signature.name for index in (preferred, 0))
    accuracy, best_accuracy = (
        compute_balanced_accuracy(runs[index].labeling.is_case, target.samples.is_case)
        for index in (preferred, 0)
    )
    return [
        f"Without the target's groups, translate has stronger evidence with {name} than with {best_name}. "
        "It asks only how cleanly a source's top genes split the people, which a few shared genes can do. "
        "This ranking asks how much of the whole response matches, so use it to choose a model. The "
        f"inferred labels have a balanced accuracy of {accuracy:.2f} with {name} and {best_accuracy:.2f} "
        f"with {best_name}."
    ]
