"""The README's command, on simulated values in the form in which its two series are deposited."""

import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from geo_server import GeoServer
from support import SHARED, needs_shared

import speciesbridge as sb
from speciesbridge.cli import main
from speciesbridge.datasets.simulation import simulate_pair
from speciesbridge.preprocessing.groups import select_samples

COMMAND = """
speciesbridge translate --source GSE19668 --source-where strain=A/J
  --group infection --case 'Staphylococcus aureus' --control none
  --target GSE13904 --target-where 'title=*_day1_*' --target-where 'title=!*SIRS*' --out sepsis
"""


def publish_arrays(geo, accession, platform, organism, values, samples):
    """Publish genes-by-samples `values` by probe, with the platform's annotation."""
    probes = [f"{number}_at" for number in range(len(values))]
    names = [f"GSM{accession[3:]}{number:03}" for number in range(values.shape[1])]
    table = pd.DataFrame(values.to_numpy(), probes, names)
    geo.add_series(accession, table, samples.set_axis(names), platform=platform, organism=organism)
    geo.add_platform(platform, pd.Series(values.index, probes))


def to_intensities(counts):
    return (counts + 20) / counts.sum() * counts.sum().mean()


def test_readme_command_finds_sepsis_genes_in_ratios_of_each_child_once(tmp_path, monkeypatch):
    simulated = simulate_pair(mice=(20, 10), humans=(70, 18), genes=3000)
    is_infected = simulated.mouse_samples["group"] == "case"
    mouse_samples = pd.DataFrame(
        {
            "infection": np.where(is_infected, "Staphylococcus aureus", "none"),
            "strain": np.where(is_infected.groupby(is_infected).cumcount() % 2, "A/J", "C57BL/6J"),
        }
    )
    is_case = (simulated.human_samples["group"] == "case").to_numpy()
    arms = np.full(len(is_case), "Control_day1", dtype=object)
    patient_arms = ["Sepsis_day1", "Septic Shock_day1", "Septic Shock_day1"] * 2
    patient_arms += ["Sepsis_day3", "Septic Shock_day3", "SIRS_day1", "SIRS resolved_day3"]
    arms[is_case] = np.resize(patient_arms, is_case.sum())
    human_samples = pd.DataFrame(
        {
            "title": [f"11-{number:04}_{arm}_{number}" for number, arm in enumerate(arms)],
            "!data_processing": "RMA, then each transcript was normalized to the median of the controls.",
        }
    )
    intensities = to_intensities(simulated.human_counts)
    ratios = intensities.div(intensities.loc[:, ~is_case].median(axis="columns"), axis="index")
    monkeypatch.chdir(tmp_path)
    with GeoServer() as geo:
        mouse_values = np.log2(to_intensities(simulated.mouse_counts))
        publish_arrays(geo, "GSE19668", "GPL1261", "Mus musculus", mouse_values, mouse_samples)
        publish_arrays(geo, "GSE13904", "GPL570", "Homo sapiens", ratios, human_samples)
        outcome = CliRunner().invoke(main, [*shlex.split(COMMAND)[1:], "--no-report"])
    assert outcome.exit_code == 0, outcome.output
    result = sb.load_result("sepsis")
    is_selected = np.isin(arms, ["Control_day1", "Sepsis_day1", "Septic Shock_day1"])
    assert result.samples.index.tolist() == [f"GSM13904{row:03}" for row in np.flatnonzero(is_selected)]
    assert (result.record["sources"][0]["cases"], result.record["sources"][0]["controls"]) == (10, 5)
    assert result.record["target"]["scale"] == "ratio"
    assert any("median of the controls" in note for note in result.record["target"]["notes"])
    assert result.verdict.supported
    assert ((result.samples["label"] == "case") == is_case[is_selected]).mean() > 0.9
    logs = np.log2(ratios)
    expected = logs.loc[:, is_selected & is_case].mean(axis=1) - logs.loc[:, ~is_case].mean(axis=1)
    changes = result.genes.loc[result.genes["called"], "log2_fold_change"]
    assert len(changes) > 100
    assert np.polyfit(expected[changes.index], changes, 1)[0] == pytest.approx(1, abs=0.1)


@needs_shared
def test_readme_conditions_keep_each_child_once_and_no_sirs():
    samples = pd.read_csv(SHARED / "geo-metadata" / "GSE13904.tsv", sep="\t", index_col=0, dtype=object)
    titles = [word.removeprefix("title=") for word in shlex.split(COMMAND) if word.startswith("title=")]
    fields = select_samples(samples, {"title": titles})["title"].str.split("_", expand=True)
    assert fields[0].is_unique
    assert fields[1].value_counts().to_dict() == {"Septic Shock": 66, "Sepsis": 16, "Control": 15}
