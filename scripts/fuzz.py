"""Fuzz the parsers: every input must end in a result or an InputError, with no warning or hang.

    python scripts/fuzz.py matrix --minutes 10

Hypothesis mutates valid files with seeded edits and shrinks any failure to a small file, which it prints.
"""

import argparse
import gzip
import io
import itertools
import sys
import tarfile
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, note, seed, settings
from hypothesis import strategies as st

from speciesbridge.errors import InputError
from speciesbridge.files import read_first_bytes
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.genes.orthologs import map_to_human
from speciesbridge.genes.tables import read_column
from speciesbridge.io.gene_lists import read_gene_list
from speciesbridge.io.geo.files import read_geo_file, read_geo_samples, read_probes
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.preprocessing.labels import read_labels
from speciesbridge.preprocessing.load import load_cohort
from speciesbridge.workflows.inspection import inspect_data
from speciesbridge.workflows.study.plan import read_plan

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from geo_server import (
    DATA_SET,
    format_platform_annotation,
    format_platform_record,
    format_series_matrix,
    format_soft_family,
)

GENES = ["Il6", "Tnf", "Actb", "Gapdh", "Cxcl1", "Cd4", "H2-K1", "Sept2"]
COUNTS = pd.DataFrame(np.random.default_rng(0).integers(0, 900, (8, 4)), GENES, ["a", "b", "1", "d-2"])
TOKENS = [
    *(character.encode() for character in "\t\n\r,;| \"'#.-*?![\0é\ufeff\u00a0²٣09"),
    *b"NA inf -inf nan 1e308 1e-320 -1 1,5 1.000 1,000 99999999999999999999 0x1 #1.2 #1.3 #REF!".split(),
    *b"gene Length Total __ambiguous sample group case control sham age ENSMUSG00000000001 7157 a b".split(),
    *b"! ^ = // /// GSM1 GSM2 GPL1 ^SAMPLE= !Sample_ !sample_table_end VALUE symbol 1-Mar".split(),
    *b"] { } true [] \\u0000 ~ ~/ cases cohorts 1979-05-27".split(),
    *(b"\xff\xfe", b"\x1f\x8b", b"\xe9", b"\n\n", b"\t\t"),
]


@dataclass(frozen=True)
class FuzzTarget:
    """A seed corpus of valid files, and the function that reads each mutation."""

    corpus: list[bytes]
    read: Callable[[Path], object]


def read_matrix(path: Path) -> None:
    with suppress(InputError):
        inspect_data(str(path), LoadOptions())
    cohort = load_cohort(path, species="mouse")
    assert np.isfinite(cohort.expression.to_numpy()).all()
    assert cohort.expression.columns.is_unique and cohort.expression.index.equals(cohort.samples.index)
    assert (cohort.features["status"] == "kept").sum() == cohort.expression.shape[1] > 0


def read_sheet(path: Path) -> None:
    with suppress(InputError):
        read_gene_list(path)
    with suppress(InputError):
        assert read_labels(path, COUNTS.columns).dtype == bool
    with suppress(InputError):
        load_cohort(COUNTS, samples=path, species="mouse", case="*", control="sham", where={"sample": "!a"})
    cohort = load_cohort(COUNTS, samples=path, species="mouse")
    assert cohort.samples.index.equals(COUNTS.columns)
    assert cohort.is_case.nunique() == 2


def read_geo(path: Path) -> None:
    with suppress(InputError):
        read_geo_samples(path)
    with suppress(InputError):
        read_geo_file(path, platform="GPL1", species="human")
    raw = read_geo_file(path)
    assert raw.values.columns.equals(raw.samples.index)


def read_reference(path: Path) -> None:
    with suppress(InputError):
        assert read_probes(path).index.is_unique
    with suppress(InputError):
        load_gene_sets(path).build_membership_matrix(["TP53"])
    map_to_human(GENES, "mouse", table=path)


def read_study(path: Path) -> None:
    plan = read_plan(path)
    assert plan.settings and all(case.target in plan.cohorts for case in plan.cases)


def to_workbook(frame: pd.DataFrame) -> bytes:
    frame.to_excel(file := io.BytesIO())
    return file.getvalue()


def build_matrix_corpus() -> list[bytes]:
    logged = np.log2(COUNTS + 0.5).round(2)
    xls = (Path(__file__).resolve().parents[1] / "tests" / "io" / "counts.xls").read_bytes()
    texts = [
        COUNTS.to_csv(sep="\t"),
        COUNTS.iloc[:, :1].to_csv(sep="\t", header=False),
        COUNTS.to_csv(sep=" ", index_label=False, quoting=2),
        "# comment\n" + COUNTS.assign(Length=7, Chr="X").to_csv(sep="\t", index_label="Geneid"),
        COUNTS.T.assign(group=["sham", "sham", "CLP", "CLP"], age=3).to_csv(),
        (COUNTS / 7).round(1).to_csv(),
        logged.to_csv(sep=";", decimal=","),
        "#1.3\n8\t4\t0\t1\n" + logged.to_csv(sep="\t").replace("\n", "\ngroup\tsham\tsham\tCLP\tCLP\n", 1),
    ]
    return [*(text.encode() for text in texts), gzip.compress(texts[0].encode()), to_workbook(COUNTS), xls]


def build_pipeline_corpus() -> list[bytes]:
    """Return tables with enough rows for the relations between their columns to be tested."""
    rng = np.random.default_rng(0)
    genes = read_column("mouse_orthologs", "symbol").unique()[1000:1070].to_pylist()
    counts = pd.DataFrame(rng.poisson(rng.lognormal(5, 2, (70, 1)), (70, 4)), genes, ["a1", "a2", "b1", "b2"])
    fpkm = (counts / rng.lognormal(1, 1, (70, 1))).round(2)
    frames = [
        counts.assign(a=counts[["a1", "a2"]].mean(axis=1), t=rng.normal(size=70).round(2), padj=0.5),
        counts.add_suffix("_count").assign(note="x").join(fpkm.add_suffix("_FPKM")),
        counts.set_axis([f"MSTRG.{i}|{gene}" for i, gene in enumerate(genes)]),
        counts.assign(gene=genes[:35] * 2).set_axis([f"ENSMUST{i:011}" for i in range(70)]),
    ]
    return [frame.to_csv().encode() for frame in frames]


def build_archive_corpus() -> list[bytes]:
    htseq = {
        f"GSM{i}_{name}.txt": x.to_csv(sep="\t", header=False) for i, (name, x) in enumerate(COUNTS.items())
    }
    star = {
        f"{name}/ReadsPerGene.out.tab": pd.concat([x, x // 9, x - x // 9], axis=1).to_csv(
            sep="\t", header=False
        )
        for name, x in COUNTS.items()
    }
    corpus = []
    for files in (htseq, star):
        zip_file, tar_file = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(zip_file, "w") as zipped, tarfile.open(fileobj=tar_file, mode="w") as tarred:
            for name, text in files.items():
                zipped.writestr(name, text)
                member = tarfile.TarInfo(name)
                member.size = len(text)
                tarred.addfile(member, io.BytesIO(text.encode()))
        corpus += [zip_file.getvalue(), tar_file.getvalue()[:5120], gzip.compress(tar_file.getvalue())]
    return corpus


def build_r_corpus() -> list[bytes]:
    corpus = []
    for path in sorted(
        (Path(__file__).resolve().parents[1] / "tests" / "io" / "r_files").glob("*.[rR][dD]*")
    ):
        corpus += [path.read_bytes(), read_first_bytes(path)]
    return corpus


def build_sheet_corpus() -> list[bytes]:
    sheet = pd.DataFrame({"group": ["sham", "sham", "CLP", "CLP"], "age": [8, 9, 8, 9]}, COUNTS.columns)
    texts = [
        sheet.to_csv(index_label="sample"),
        sheet.to_csv(sep="\t", index_label=False, quoting=2),
        sheet["group"].to_csv(sep=";", header=False),
        sheet.T.to_csv(),
        pd.concat([sheet.assign(lane=1), sheet.assign(lane=2)]).to_csv(),
        "STUDY\nSAMPLES\n" + sheet.to_csv(index_label="*library name") + "PROTOCOLS\n",
        "4 2 1\n# sham CLP\n0 0 1 1\n",
    ]
    return [*(text.encode() for text in texts), to_workbook(sheet)]


def build_geo_corpus() -> list[bytes]:
    values = (COUNTS.iloc[:3, :2] / 7).set_axis(["GSM1", "GSM2"], axis=1)
    samples = pd.DataFrame({"state": ["sham", "CLP"]}, values.columns)
    texts = [
        format_series_matrix(values, samples),
        format_series_matrix(values, samples).replace("\t", ";").replace(".", ","),
        format_series_matrix(values[:0], samples),
        format_soft_family(values, samples, values.index.to_series()),
        format_soft_family(values, samples.assign(platform=["GPL1", "GPL2"]), values.index.to_series()),
        DATA_SET,
    ]
    return [text.encode() for text in texts]


def build_reference_corpus() -> list[bytes]:
    symbols = pd.Series({"1_at": "TP53", "2": "IL6 /// MIR21"})
    texts = [
        format_platform_annotation(symbols),
        format_platform_record("NM_1 // " + symbols, column="gene_assignment"),
        symbols.rename_axis("probe_id").reset_index(name="symbol").to_csv(),
        "1\t7157\n2\t3569\n3\t1956\n",
        "A\tR-HSA-1\tTP53\tIL8\ttat\t2-Sep\t2024-09-02\t45537\nB\tna\t7157\tENSG00000141510.1\n",
        "DB Class Key\tNCBI Taxon ID\tSymbol\n1\t10090\tIl6\n1\t9606\tIL6\n1\t9606\tTNF\n",
    ]
    return [text.encode() for text in texts]


def build_study_corpus() -> list[bytes]:
    return [
        b"""name = "a"\nmethods = ["ssnn", "anchored"]\nl1_ratios = [1, 0.5]\nseeds = [0]\nfocus = "ssnn"
subject = "sample"
[cohorts.a]\ndata = "GSE1"\nspecies = "mouse"\ncase = ["CLP", 1]\nwhere = { age = "!8" }\nexpect.cases = 3
[cohorts.b]\ndata = "~/b.tsv"\nsamples = "s.csv"\nsame_people_as = "a"\nverified = false\nnote = "b"
[[cases]]\nsource = ["a"]\ntarget = "b"\ndisease = "d"\ncovariates = "age"\n""",
        b"""gene_sets = "input"\ncohorts = { a.data = "a", b.data = "b" }
cases = [{ source = "a", target = "b" }, { source = "b", target = "a", name = "1" }]""",
    ]


TARGETS = {
    "matrix": FuzzTarget(build_matrix_corpus(), read_matrix),
    "pipeline": FuzzTarget(build_pipeline_corpus(), read_matrix),
    "archive": FuzzTarget(build_archive_corpus(), read_matrix),
    "r": FuzzTarget(build_r_corpus(), read_matrix),
    "sheet": FuzzTarget(build_sheet_corpus(), read_sheet),
    "geo": FuzzTarget(build_geo_corpus(), read_geo),
    "references": FuzzTarget(build_reference_corpus(), read_reference),
    "study": FuzzTarget(build_study_corpus(), read_study),
}


@st.composite
def mutate_file(draw: st.DrawFn, corpus: list[bytes]) -> bytes:
    content = draw(st.sampled_from(corpus))
    for _ in range(draw(st.integers(1, 6))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 0, 1, 2, 3, 8, 30, 100, len(content)]))
        edit = draw(st.sampled_from(["insert", "insert", "repeat", "everywhere"]))
        replacement = b"".join(draw(st.lists(st.sampled_from(TOKENS) | st.binary(max_size=2), max_size=3)))
        if edit == "everywhere" and end > start and content[start:end]:
            content = content.replace(content[start:end], replacement)
        else:
            content = (
                content[:start]
                + (content[start:end] * 2 if edit == "repeat" else replacement)
                + content[end:]
            )
    return content


def fuzz_target(target: FuzzTarget, path: Path, seed_value: int, example_count: int) -> None:
    @seed(seed_value)
    @settings(
        max_examples=example_count, deadline=20_000, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(mutate_file(target.corpus))
    def check_input(content: bytes) -> None:
        note(repr(content))
        path.write_bytes(content)
        with warnings.catch_warnings(action="error"), suppress(InputError):
            target.read(path)

    check_input()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    deadline, example_count = time.monotonic() + 60 * options.minutes, 200
    with tempfile.TemporaryDirectory() as directory:
        for round_count in itertools.count(1):
            fuzz_target(
                TARGETS[options.target], Path(directory) / "input", options.seed + round_count, example_count
            )
            if time.monotonic() > deadline:
                break
    print(f"{options.target}: {round_count * example_count:,} inputs, no failure")


if __name__ == "__main__":
    main()
