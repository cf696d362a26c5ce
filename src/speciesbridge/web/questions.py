"""The questions that the app offers: their datasets, options model and workflow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from speciesbridge.model.choices import GENE_SET_COLLECTIONS
from speciesbridge.model.dataset_options import DatasetOptions
from speciesbridge.model.options import Options, OptionSpec
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.translation.options import TranslateOptions
from speciesbridge.workflows.treatment.options import TreatmentOptions

CASE_CONTROL_ARMS = ("case", "control")
TREATMENT_ARMS = ("control", "disease", "treated", "treated_control")
OPTIONAL_ARMS = ("treated_control",)
FILTER_FIELDS = ("where", "excluded_samples")


@dataclass(frozen=True)
class Role:
    """One kind of dataset in a question.

    Attributes
    ----------
    name
        The workflow's keyword, or `source` for its first argument.
    arms
        The options that take values of the group column. Empty if the workflow uses no groups.
    accepts_table
        Whether a results table can replace the samples.
    """

    name: str
    title: str
    help: str
    arms: tuple[str, ...] = ()
    needs_groups: bool = False
    accepts_table: bool = False
    is_required: bool = True
    is_repeatable: bool = False


@dataclass(frozen=True)
class Question:
    """`function_name` is a public function of the package, which takes the options of `model`."""

    title: str
    summary: str
    requirement: str
    function_name: str
    model: type[Options]
    roles: tuple[Role, ...]
    covariate_role: str
    hidden_options: tuple[str, ...] = ()
    accepts_truth: bool = False

    def get_role(self, name: str) -> Role:
        return next(role for role in self.roles if role.name == name)

    def get_specs(self) -> dict[str, OptionSpec]:
        """Return the workflow's fields. `gene_sets` is split in two, so that it takes no typed path."""
        specs = self.model.get_specs() | {
            "gene_sets": OptionSpec(
                "choice",
                f"Default: {GENE_SET_COLLECTIONS[0]}.",
                choices=GENE_SET_COLLECTIONS,
                repeatable=True,
            ),
            "gene_set_file": OptionSpec("file", "Your own gene sets, as a GMT file."),
        }
        if self.accepts_truth:
            specs["truth"] = OptionSpec(
                "file",
                "Used only to score the run: a sheet of the human samples with their groups or, if all are "
                "patients, with one numeric outcome.",
            )
        return _omit_specs(specs, (*self.hidden_options, "group", *TREATMENT_ARMS))


def get_dataset_specs(role: Role) -> dict[str, OptionSpec]:
    """Return the fields of a dataset, other than its data."""
    specs = DatasetOptions.get_specs()
    arms = {arm: OptionSpec("text", "", repeatable=True) for arm in role.arms}
    specs["where"] = replace(specs["where"], help="Such as one tissue or time point.")
    specs["excluded_samples"] = OptionSpec("text", "Such as outliers.", repeatable=True)
    unused = [*CASE_CONTROL_ARMS, *([] if role.arms else ["group"])]
    unused += [] if role.accepts_table else ["design", "contrast", "subject", "reverse"]
    return _omit_specs(specs, tuple(unused)) | arms


def _omit_specs(specs: Mapping[str, OptionSpec], names: tuple[str, ...]) -> dict[str, OptionSpec]:
    return {name: spec for name, spec in specs.items() if name not in names}


_SOURCE = Role(
    "source",
    "Animal experiment",
    "Diseased and control animals, or a results table from DESeq2, edgeR, limma or GEO2R.",
    CASE_CONTROL_ARMS,
    needs_groups=True,
    accepts_table=True,
    is_repeatable=True,
)

QUESTIONS = {
    "translate": Question(
        "Translate to humans",
        "Which people are cases, which genes and pathways change in them, and whether to believe it.",
        "A human cohort of patients and healthy people, without labels",
        "translate",
        TranslateOptions,
        (
            _SOURCE,
            Role(
                "target",
                "Human cohort",
                "Patients and healthy people together. Their labels are never used. Without a cohort, you "
                "get the animal's genes under human names. Several cohorts show what replicates.",
                is_required=False,
                is_repeatable=True,
            ),
        ),
        covariate_role="target",
        accepts_truth=True,
    ),
    "predict": Question(
        "Predict from a reference",
        "A ranking of the human genes that are most likely to respond as the animal's did.",
        "Healthy people only, or patients only",
        "translate",
        TranslateOptions,
        (
            _SOURCE,
            Role(
                "reference",
                "Human reference",
                "Healthy people only or patients only, of the same tissue as the animals.",
                is_repeatable=True,
            ),
        ),
        covariate_role="reference",
        hidden_options=("method", "l1_ratio", "known", "all_patients"),
    ),
    "compare": Question(
        "Compare models",
        "Which animal model fits the human disease best, and which genes and pathways are conserved.",
        "One or more animal models, and a human cohort or its results table",
        "compare",
        CompareOptions,
        (
            _SOURCE,
            Role(
                "target",
                "Human cohort",
                "Patients and healthy people, or a results table. Groups are optional but give much more.",
                CASE_CONTROL_ARMS,
                accepts_table=True,
                is_repeatable=True,
            ),
        ),
        covariate_role="target",
    ),
    "treatment": Question(
        "Assess a treatment",
        "How much of the disease response a treatment reverses, and whether that matters in people.",
        "Healthy, diseased and treated animals; human data are optional",
        "assess_treatment",
        TreatmentOptions,
        (
            Role(
                "source",
                "Treatment experiment",
                "Healthy, diseased and treated animals in one table.",
                TREATMENT_ARMS,
                needs_groups=True,
            ),
            Role(
                "target",
                "Human cohort",
                "With or without groups, or a results table. It weights the reversal by the human disease.",
                CASE_CONTROL_ARMS,
                accepts_table=True,
                is_required=False,
            ),
        ),
        covariate_role="source",
    ),
}
