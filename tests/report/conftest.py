"""A small result of each kind and variant, built on first use."""

from functools import cache
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from jinja2 import Template

import speciesbridge as sb
from speciesbridge.datasets.simulation import simulate_pair
from speciesbridge.datasets.treatment import simulate_treatment

STUDY_TEMPLATE = """
name = "</script><b>study"
methods = ["anchored", "knn"]
l1_ratios = [1]
[cohorts]
"m</script><b>" = {{ data = "mice.tsv", samples = "mice_sheet.tsv", where = {{ half = 0 }} }}
other = {{ data = "mice.tsv", samples = "mice_sheet.tsv" }}
miscounted = {{ data = "mice.tsv", samples = "mice_sheet.tsv", expect = {{ cases = 99 }} }}
people = {{ data = "people.tsv", samples = "people_sheet.tsv" }}
{cases}"""
CASE_TEMPLATE = '[[cases]]\ndisease = "</script><b>fever"\nsource = "{}"\ntarget = "people"\n'


class ResultFactory:
    def __init__(self, directory):
        self.directory = directory
        self.pair = pair = simulate_pair(genes=700, humans=(18, 12), seed=3)
        self.mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
        self.humans = sb.load_cohort(pair.human_counts, samples=pair.human_samples, name="humans")

    def build_supported(self):
        return sb.translate(self.mice, self.humans).with_truth(self.pair.human_samples)

    def build_unsupported(self):
        counts = self.pair.human_counts
        shuffled = counts.set_axis(np.random.default_rng(0).permutation(counts.index))
        noise = np.random.default_rng(1).poisson(np.outer(shuffled.mean(axis=1), np.ones(30)))
        return sb.translate(self.mice, sb.load_cohort(pd.DataFrame(noise, shuffled.index, counts.columns)))

    def build_no_target(self):
        return sb.translate([self.mice, self.mice])

    def build_prediction(self):
        reference = sb.load_cohort(self.pair.human_counts, name="</script><b>")
        return sb.translate(self.mice, reference=reference, candidates=list(reference.expression)[:3])

    def build_replication(self):
        names = self.humans.expression.index
        first = sb.load_cohort(self.pair.human_counts[names[:16]], name="</script><b>")
        return sb.translate(self.mice, [first, sb.fit_signature(self.humans.select_samples(names[16:]))])

    def build_all_patients(self):
        return sb.translate(self.mice, self.humans, all_patients=True, covariates="batch")

    def build_paper(self):
        known = self.pair.human_samples.groupby("group").head(2)
        return sb.translate([self.mice, self.mice], self.humans, method="sssvm", l1_ratio=0.5, known=known)

    def build_repeated(self):
        sheet = pd.DataFrame({"donor": np.arange(30) // 2}, self.pair.human_samples.index)
        return sb.translate(self.mice, sb.load_cohort(self.pair.human_counts, samples=sheet), method="svm")

    def build_z_scored(self):
        expression = self.humans.expression
        target = sb.load_cohort(((expression - expression.mean()) / expression.std()).T, scale="zscore")
        return sb.translate(self.mice, target, all_patients=True)

    def build_renamed(self):
        """Two sources, and a target that names CXCL8, which mice lack, by its former symbol."""
        counts = self.pair.human_counts.drop(index="CXCL8", errors="ignore")
        counts = counts.rename(index={self.pair.human_effects.drop("CXCL8", errors="ignore").idxmax(): "IL8"})
        return sb.translate([self.mice, self.mice], sb.load_cohort(counts, name="humans"))

    def build_special_characters(self):
        """Names of samples, genes, pathways and cohorts that resemble HTML, formulas or shell syntax."""
        names = ["</script><b>", "=1+1", "<img src=x onerror=alert(1)>", "bell\x07"]
        counts = self.pair.human_counts
        counts = counts.rename(columns=dict(zip(counts, names, strict=False)))
        top_genes = self.pair.human_effects.nlargest(3 + 30).index
        counts = counts.rename(index=dict(zip(top_genes, names[:3], strict=False)))
        gene_set_path = self.directory / "it's $(here).gmt"
        gene_set_path.write_text(
            "".join(
                "\t".join([name, "", *top_genes[3 + index :: 3]]) + "\n"
                for index, name in enumerate(names[:3])
            )
        )
        return sb.translate(self.mice, sb.load_cohort(counts, name=names[0]), gene_sets=gene_set_path)

    def build_comparison(self):
        reversed_sheet = self.pair.mouse_samples.replace({"case": "control", "control": "case"})
        inverted = sb.load_cohort(self.pair.mouse_counts, samples=reversed_sheet, name="</script><b>")
        return sb.compare([inverted, self.mice], self.humans, permutations=200, resamples=50, pilot=True)

    def build_treatment(self):
        experiment = simulate_treatment(self.pair)
        animals = sb.load_cohort(experiment.counts, samples=experiment.samples, name="</script><b>")
        arms = {"group": "arm", "control": "sham", "disease": "vehicle", "treated": "drug"}
        return sb.assess_treatment(animals, self.humans, **arms)

    def build_unlabeled(self):
        return sb.compare(self.mice, self.humans, unlabelled=True)

    def build_study(self):
        return self._run_study("study", "m</script><b>", "other", "miscounted")

    def build_empty_study(self):
        return self._run_study("empty", "miscounted")

    def _run_study(self, name, *sources):
        sheet = self.pair.mouse_samples
        self.pair.mouse_counts.to_csv(self.directory / "mice.tsv", sep="\t")
        sheet.assign(half=sheet.groupby("group").cumcount() % 2).to_csv(
            self.directory / "mice_sheet.tsv", sep="\t"
        )
        self.pair.human_counts.to_csv(self.directory / "people.tsv", sep="\t")
        self.pair.human_samples.to_csv(self.directory / "people_sheet.tsv", sep="\t")
        file = self.directory / f"{name}.toml"
        file.write_text(STUDY_TEMPLATE.format(cases="".join(map(CASE_TEMPLATE.format, sources))))
        return sb.run_study(file, self.directory / name, jobs=1, report=False)


VARIANTS = [name.removeprefix("build_") for name in vars(ResultFactory) if name.startswith("build_")]


@pytest.fixture(scope="session")
def get_result(tmp_path_factory):
    """Return the cached result of a variant."""
    factory = ResultFactory(tmp_path_factory.mktemp("results"))
    return cache(lambda variant: getattr(factory, f"build_{variant}")())


@pytest.fixture(scope="session")
def get_report(get_result, tmp_path_factory):
    """Return the path of a variant's report.html, and the context that its template received."""

    @cache
    def save_variant(variant):
        result, directory = get_result(variant), tmp_path_factory.mktemp("run") / variant
        with mock.patch.object(Template, "render", autospec=True, side_effect=Template.render) as render:
            result.save(directory)
        return directory / "report.html", render.call_args.args[1]

    return save_variant


@pytest.fixture(scope="session")
def get_report_path(get_report):
    return lambda variant: get_report(variant)[0]


@pytest.fixture(params=VARIANTS)
def variant(request):
    return request.param
