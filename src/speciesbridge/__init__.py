"""Carry animal gene expression results over to unlabelled human samples."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

# Names are imported on first use, so that `--help` and the default method load only what they call.
_MODULE_BY_NAME = {
    "Cohort": "model.cohort",
    "Comparison": "results.comparison",
    "ElasticNetSelector": "methods.brubaker.elastic_net.selector",
    "InputError": "errors",
    "Prediction": "results.prediction",
    "Replication": "results.replication",
    "Signature": "model.signature",
    "Study": "results.study",
    "Translation": "results.translation",
    "Treatment": "results.treatment",
    "Verdict": "model.verdict",
    "assess_treatment": "workflows.treatment.assess",
    "compare": "workflows.comparison.compare",
    "evaluate": "results.translation",
    "fit_signature": "signatures.designs",
    "load_cohort": "preprocessing.load",
    "load_result": "results.loading",
    "load_signature": "signatures.loading",
    "run_study": "workflows.study.runner",
    "simulate_pair": "datasets.simulation",
    "simulate_treatment": "datasets.treatment",
    "translate": "workflows.translation.translate",
}

if TYPE_CHECKING:
    from speciesbridge.datasets.simulation import simulate_pair as simulate_pair
    from speciesbridge.datasets.treatment import simulate_treatment as simulate_treatment
    from speciesbridge.errors import InputError as InputError
    from speciesbridge.methods.brubaker.elastic_net.selector import ElasticNetSelector as ElasticNetSelector
    from speciesbridge.model.cohort import Cohort as Cohort
    from speciesbridge.model.signature import Signature as Signature
    from speciesbridge.model.verdict import Verdict as Verdict
    from speciesbridge.preprocessing.load import load_cohort as load_cohort
    from speciesbridge.results.comparison import Comparison as Comparison
    from speciesbridge.results.loading import load_result as load_result
    from speciesbridge.results.prediction import Prediction as Prediction
    from speciesbridge.results.replication import Replication as Replication
    from speciesbridge.results.study import Study as Study
    from speciesbridge.results.translation import Translation as Translation
    from speciesbridge.results.translation import evaluate as evaluate
    from speciesbridge.results.treatment import Treatment as Treatment
    from speciesbridge.signatures.designs import fit_signature as fit_signature
    from speciesbridge.signatures.loading import load_signature as load_signature
    from speciesbridge.workflows.comparison.compare import compare as compare
    from speciesbridge.workflows.study.runner import run_study as run_study
    from speciesbridge.workflows.translation.translate import translate as translate
    from speciesbridge.workflows.treatment.assess import assess_treatment as assess_treatment
else:
    __all__ = list(_MODULE_BY_NAME)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
