"""Every figure in the README's headline section, and the headline tables of the manual, match their source.

After a figure is remeasured or its sentence is reworded, edit its entry in `list_required_claims` or
`list_other_claims`. Each entry is the README's own text, with the figure computed from its source.
"""

import re
import sys

from support import ROOT

sys.path.append(str(ROOT / "benchmarks"))
from accuracy_translation import DEFAULT_METHOD, print_results, read_results

HEADLINE_HEADING = "## How well it works"
SCORES, SUPPORTED = (read_results()[DEFAULT_METHOD][key] for key in ("scores", "supported"))


def read_page(path):
    return (ROOT / path).read_text(encoding="utf-8")


def read_headline_text():
    """Return the README's headline section on one line, with each link replaced by its text."""
    section = read_page("README.md").split(HEADLINE_HEADING)[1].split("\n## ")[0]
    return " ".join(re.sub(r"\[([^]]*)]\([^)]*\)", r"\1", section).split())


def read_numbers(page, column, *row_cells):
    """Return the numbers under the table header `column`, from the rows that have all of `row_cells`."""
    numbers = []
    for table in re.findall(r"(?:^\|.*\n)+", read_page(f"docs/{page}"), re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        cells = [row[header.index(column)] for row in rows if column in header and set(row_cells) <= set(row)]
        numbers += [
            float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.?\d*", " ".join(cells))
        ]
    assert numbers, f"docs/{page} has no number under {column!r} in a row with {row_cells}"
    return numbers


def compute_support_rate(kind):
    supported_count, run_count = map(int, SUPPORTED[kind].split(" of "))
    return supported_count / run_count


def list_speed_claims():
    def format_range(numbers):
        return f"{min(numbers):g} to {max(numbers):g}"

    limma_60, limma_600 = (
        format_range(read_numbers("benchmarks.md", "Times faster", "`translate --no-report`", human_count))
        for human_count in ("60", "600")
    )
    return [
        f"{format_range(read_numbers('benchmarks.md', 'Times cv.glmnet'))} times faster than R's `cv.glmnet`",
        f"{limma_60} times as fast as a limma script with 60 humans, and {limma_600} times with 600",
    ]


def list_required_claims():
    """The claims that the README must make, which include the less flattering ones."""
    whole_f, skewed_f = SCORES["whole_signed_f"], SCORES["skewed_signed_f"]
    return [
        f"whole cohorts; groups of about 1:6 | {whole_f:.2f}; {skewed_f:.2f} |",
        f"where an unsupported run scores 0 | {SCORES['delivered_f']:.2f} |",
        f"that the true labels confirm | {SCORES['confirmed_calls']:.0%} |",
        "runs with right labels; runs on patients alone; runs on controls alone | "
        f"{compute_support_rate('recovered'):.0%}; {SUPPORTED['patients']}; {SUPPORTED['controls']} |",
        *list_speed_claims(),
    ]


def list_other_claims():
    (gain,) = read_numbers("prediction-accuracy.md", "Controls of another study", "**Gain**")
    supported_count, failed_count = read_numbers("accuracy.md", "Shipped constants", "Failed")
    return [
        f"The same, in the worst supported run | {SCORES['lowest_confirmed_calls']:.0%} |",
        f"Supported: runs on whole cohorts | {SUPPORTED['whole']} |",
        f"wrong labels; the same in resampled cohorts | {SUPPORTED['failed']}; "
        f"{supported_count:.0f} of {failed_count:.0f} |",
        f"hit rate about {gain:.1f} times",
    ]


def test_readme_makes_the_required_claims():
    text = read_headline_text()
    assert [claim for claim in list_required_claims() if claim not in text] == []


def test_readme_has_no_unchecked_figure():
    text = read_headline_text()
    for claim in list_required_claims() + list_other_claims():
        text = text.replace(claim, "")
    assert re.findall(r".{0,40}\d[\d.]*", text) == []


def test_accuracy_page_has_the_tables_of_the_results_file(capsys):
    print_results(read_results())
    tables = capsys.readouterr().out.strip().split("\n\n")
    assert len(tables) == 3
    assert [table for table in tables if f"\n\n{table}\n\n" not in read_page("docs/accuracy.md")] == []
