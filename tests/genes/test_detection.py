import gzip
import random
from functools import cache

import pytest
from support import SHARED, needs_shared, read_names

from speciesbridge.errors import InputError
from speciesbridge.genes.detection import check_species, detect_identifier_type, infer_species
from speciesbridge.genes.tables import read_column
from speciesbridge.model.choices import SPECIES


@cache
def sample_ids(species, id_type, count=3000):
    population = (
        read_column(f"{species}_genes", "symbol") if id_type == "symbol" else read_names(species, id_type)[0]
    )
    return population.take(random.Random(0).sample(range(len(population)), count)).to_pylist()


def read_first_column(path):
    with gzip.open(path, "rt") as file:
        return [line.partition("\t")[0] for line in file][1:]


@pytest.mark.parametrize("id_type", ["symbol", "ensembl", "entrez"])
@pytest.mark.parametrize("species", SPECIES)
def test_identifier_type_and_species_are_inferred(species, id_type):
    ids = sample_ids(species, id_type)
    assert detect_identifier_type(ids) == id_type
    assert infer_species(ids) == species
    check_species(ids, species)


@pytest.mark.parametrize(
    "integers",
    [
        range(1, 4),
        range(1, 60),
        range(1, 2001),
        range(12, 45_016),  # Agilent
        range(7_892_501, 7_925_000),  # Affymetrix Gene ST
        random.Random(1).sample(range(1, 12_000), 5000),
    ],
)
def test_row_numbers_and_integer_probes_are_not_entrez_ids(integers):
    ids = list(map(str, integers))
    assert detect_identifier_type(ids) is None
    assert infer_species(ids) is None


def test_small_entrez_ids_differ_from_row_numbers():
    assert (
        detect_identifier_type(sorted(read_names("human", "entrez")[0].to_pylist(), key=int)[:500])
        == "entrez"
    )
    assert detect_identifier_type(["7157", "1956", "3569"]) == "entrez"


@pytest.mark.parametrize("ids", [[], [""], ["1007_s_at", "1053_at"], ["ILMN_1343048"], ["GSM1", "GSM2"]])
def test_probes_and_sample_names_have_no_identifier_type(ids):
    assert detect_identifier_type(ids) is None
    assert infer_species(ids) is None


def test_human_rna_families_do_not_imply_macaque():
    families = ["U6", "U3", "U8", "Y_RNA", "Metazoa_SRP", "snoU13", "7SK", "5S_rRNA"]
    assert infer_species(sample_ids("human", "symbol")[:500] + families) == "human"


def test_infer_species_ignores_letter_case():
    uppercase_symbols = [symbol.upper() for symbol in sample_ids("mouse", "symbol")]
    assert infer_species(uppercase_symbols) == "mouse"
    check_species(uppercase_symbols, "mouse")
    assert infer_species([symbol.lower() for symbol in sample_ids("human", "symbol")]) == "human"


def test_check_species_accepts_shared_symbols():
    shared = set(read_names("mouse", "symbol")[0].to_pylist()) & set(
        read_names("rat", "symbol")[0].to_pylist()
    )
    shared = sorted(shared & set(read_column("human_genes", "symbol").to_pylist()))[::10]
    for species in ("human", "mouse", "rat", "pig", "macaque"):
        check_species(shared, species)
    assert infer_species(shared) == "human"
    assert infer_species([symbol.capitalize() for symbol in shared]) is None  # mouse or rat


@pytest.mark.parametrize("id_type", ["symbol", "ensembl", "entrez"])
@pytest.mark.parametrize(
    ("actual", "declared"), [("human", "mouse"), ("mouse", "human"), ("mouse", "rat"), ("zebrafish", "pig")]
)
def test_species_mismatch_error_names_both_species(actual, declared, id_type):
    with pytest.raises(
        InputError, match=f"given as {declared}, but .* those of {actual}: '.*swapped"
    ) as error_info:
        check_species(sample_ids(actual, id_type), declared)
    assert f"species='{actual}'" in str(error_info.value)
    assert error_info.value.parameter == "species"


def test_check_species_accepts_human_symbols_for_pig_and_macaque():
    for species in ("pig", "macaque"):
        check_species(sample_ids("human", "symbol"), species)
        with pytest.raises(InputError, match="those of human"):
            check_species(sample_ids("human", "ensembl"), species)


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("ENSGALG{:011}", "chicken"),
        ("ENSBTAG{:011}.4", "cow"),
        ("FBgn{:07}", "fruit fly"),
        ("WBGene{:08}", "nematode"),
        ("ENSACAG{:011}", "prefix ENSACAG"),
    ],
)
def test_ids_of_unsupported_species_name_it(template, name):
    ids = [template.format(number) for number in range(50)]
    assert detect_identifier_type(ids) == "ensembl"
    with pytest.raises(InputError, match=f"{name}, which is not a supported species"):
        infer_species(ids)
    with pytest.raises(InputError, match=f"{name}, which is not a supported species"):
        check_species(ids, "human")


@needs_shared
@pytest.mark.parametrize("name", ["human_burn_GSE37069", "human_crc_TCGA_COAD", "mouse_tb_GSE137092"])
def test_infer_species_on_real_cohorts(name):
    ids = read_first_column(SHARED / "cohorts" / name / "expression.tsv.gz")
    species = name.split("_")[0]
    assert infer_species(ids) == species
    with pytest.raises(InputError):
        check_species(ids, {"human": "mouse", "mouse": "human"}[species])


@needs_shared
def test_detection_on_real_integer_identifiers():
    formats = SHARED / "formats"
    assert (
        infer_species(read_first_column(formats / "GSE164073_raw_counts_GRCh38.p13_NCBI.tsv.gz")) == "human"
    )
    assert detect_identifier_type(read_first_column(formats / "GPL6244.probes.tsv.gz")) is None
