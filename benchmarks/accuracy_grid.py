"""Run the paper's grid on the real whole pairs, and print the tables of docs/paper-claims.md.

    python benchmarks/accuracy_grid.py DIR [--jobs N] [--print]

DIR is the output directory of the study DIR.toml, so a second call resumes.
"""

import argparse
import json
from pathlib import Path

from accuracy_cohorts import MANIFEST, get_cohort_paths, list_pairs, require_cohorts
from timing import print_table

import speciesbridge as sb
from speciesbridge.methods.registry import PAPER_METHODS
from speciesbridge.workflows.study.analysis.runs import average_over_seeds
from speciesbridge.workflows.study.analysis.uncertainty import compute_paired_difference


def write_study(path, pairs=slice(None), **settings):
    """Write a study of `list_pairs()[pairs]`. As in the paper, every sample counts as independent."""
    selected_pairs = list_pairs()[pairs]
    names = dict.fromkeys(name for pair in selected_pairs for name in pair)
    require_cohorts(names)

    def format_toml_lines(**values):
        return [f"{key} = {json.dumps(value, default=str)}" for key, value in values.items()]

    lines = format_toml_lines(name="Real whole pairs", subject="sample", **settings)
    for name in names:
        entry, (data, samples) = MANIFEST[name], get_cohort_paths(name)
        lines += ["", f"[cohorts.{name}]"]
        lines += format_toml_lines(species=entry["species"], data=data, samples=samples)
        lines += [f"expect.{group}s = {entry[f'{group}_count']}" for group in ("case", "control")]
    for source, target in selected_pairs:
        lines += ["", "[[cases]]"]
        lines += format_toml_lines(disease=MANIFEST[target]["disease"], source=source, target=target)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def format_interval(row, value="difference", sign="+", scale=1):
    estimate, low, high = (f"{row[key] * scale:{sign}z.2f}" for key in (value, "cohort_low", "cohort_high"))
    return f"{estimate} ({low} to {high})".replace("-", "−")


def print_methods(tables):
    means = tables["intervals"].set_index(["method", "metric"])
    differences = tables["pairwise"].set_index(["method", "other", "metric"]).sort_index()
    names = tables["intervals"]["method"].unique()

    def format_difference(method, other, metric="gene_f"):
        return "" if method == other else format_interval(differences.loc[method, other, metric])

    print_table(
        ("Method", "Gene F", "The paper's interval", "Signed gene F", "Pathway F", "AUC"),
        [
            (
                f"`{name}`",
                format_interval(means.loc[name, "gene_f"], "mean", ""),
                "{low:.2f} to {high:.2f}".format(**means.loc[name, "gene_f"]),
                *(
                    format_interval(means.loc[name, metric], "mean", "")
                    for metric in ("signed_gene_f", "pathway_f")
                ),
                f"{means.at[(name, 'auc'), 'mean']:.2f}" if (name, "auc") in means.index else "",
            )
            for name in names
        ],
    )
    print_table(
        ("Method", "Its gene F minus the animal's", "The ssNN's gene F minus its", "The same, signed"),
        [
            (
                f"`{name}`",
                format_difference(name, "animal"),
                format_difference("ssnn", name),
                format_difference("ssnn", name, "signed_gene_f"),
            )
            for name in names
        ],
    )


def print_contrasts(tables):
    for contrast, rows in tables["contrasts"].groupby("contrast"):
        selected_methods = (
            PAPER_METHODS[4:] if contrast.startswith("self") else ("ssnn", "paper methods", "animal")
        )
        print_table(
            (contrast.capitalize(), "F", "Signed F"),
            [
                (name, *(format_interval(row) for _, row in method_rows.iterrows()))
                for name, method_rows in rows[rows["method"].isin(selected_methods)].groupby(
                    "method", sort=False
                )
            ],
        )
    medians = tables["medians"].query("method == 'ssnn'")
    print_table(
        ("α", *(f"{ratio:g}" for ratio in medians["l1_ratio"])),
        [("Median gene F of the ssNN", *(f"{value:.2f}" for value in medians["gene_f"]))],
    )


def print_glms(tables):
    scores = {"auc": "AUC", "gene_f": "Gene F", "signed_gene_f": "Signed gene F"}
    terms = {
        "method": ("Method, jointly", 1),
        "l1_ratio": ("α, from 0 to 1", 1),
        "animal_size": ("Ten more animals", 10),
        "animal_imbalance": ("Animal imbalance, from 0 to 1", 1),
    }
    rows = tables["glms"].query("model == 'method, α and animal cohort' and term in @terms")
    print_table(
        ("Score", "Term", "Effect", "p, runs as independent", "p, by cohort"),
        [
            (
                scores[row["response"]],
                terms[row["term"]][0],
                ""
                if row["term"] == "method"
                else format_interval(row, "estimate", scale=terms[row["term"]][1]),
                *(f"{row[p]:.2g}" if row[p] >= 0.001 else "< 0.001" for p in ("p_value", "cohort_p_value")),
            )
            for _, row in rows.iterrows()
        ],
    )


def print_pathways(tables):
    scores = tables["case_scores"].pivot(index="case", columns="method", values="pathway_f")
    ssnn, animal = scores["ssnn"], scores["animal"]
    counts = (ssnn > animal).sum(), (ssnn < animal).sum(), (ssnn + animal == 0).sum()
    print("Pathway F of the ssNN: above the animal's in {}, below in {}, 0 for both in {}\n".format(*counts))
    sepsis = tables["pathway_scores"].query("disease == 'sepsis' and predictor != 'anchored'")
    print_table(
        ("Sepsis pathways from", "Found", "In humans", "Precision", "Recall"),
        [
            (row.predictor, row.pathways, row.true_pathways, f"{row.precision:.2f}", f"{row.recall:.2f}")
            for row in sepsis.itertuples()
        ],
    )
    recovery = tables["pathway_recovery"].query("disease == 'sepsis' and method == 'ssnn' and in_humans")
    print(recovery["recovered_by"].value_counts().to_string(), end="\n\n")


def print_subsets(tables):
    runs = average_over_seeds(tables["results"])
    animal_runs = runs.query("method == 'animal'")
    print(f"Pairs: {len(animal_runs)}. Human cohorts: {animal_runs.index.unique('people').size}.")
    for count in ("true_genes", "true_pathways", "genes"):
        print(f"Pairs in which the animal's row has no {count}: {(animal_runs[count] == 0).sum()}")
    for name in ("ssnn", "animal"):
        method_rows = runs.query("method == @name and true_pathways > 0")
        difference = format_interval(
            compute_paired_difference(method_rows["pathway_f"] - method_rows["gene_f"])
        )
        print(f"Pathway F minus gene F of {name}, where the humans have pathways: {difference}")
    inflammation = runs[runs["disease"].isin(["burn", "trauma", "endotoxemia", "sepsis"])]
    print(f"\nMeans over the {inflammation.index.nunique()} pairs of the paper's diseases:")
    means = inflammation.groupby("method", sort=False)[["gene_f", "signed_gene_f", "pathway_f"]].mean()
    print(means.round(2).to_string(), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--jobs", type=int, help="default: one process for each core")
    parser.add_argument(
        "--print", action="store_true", help="print the finished study in DIR, and run nothing"
    )
    options = parser.parse_args()
    output_directory = options.output_directory.resolve()
    if options.print:
        study = sb.load_result(output_directory)
    else:
        study_path = write_study(output_directory.with_name(f"{output_directory.name}.toml"))
        study = sb.run_study(study_path, output_directory, jobs=options.jobs)
    if not study.complete:
        raise SystemExit(study.summary())
    for print_section in (print_methods, print_contrasts, print_glms, print_pathways, print_subsets):
        print_section(study.tables)
