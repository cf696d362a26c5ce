"""Infer the identifier type and the species of a list of gene identifiers."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.species import SPECIES_BY_ID_PREFIX, create_unsupported_species_error
from speciesbridge.genes.tables import (
    HUMAN_NOMENCLATURE_SPECIES,
    has_name,
    read_column,
    to_string_array,
    validate_species,
)
from speciesbridge.hints import Hint
from speciesbridge.model.choices import SPECIES

_OWN_NOMENCLATURE_SPECIES = tuple(name for name in SPECIES if name not in HUMAN_NOMENCLATURE_SPECIES)
_HUMAN_SYMBOL_SPECIES = ("human", *HUMAN_NOMENCLATURE_SPECIES)
_MIN_MATCH_FRACTION = 0.2
_ENSEMBL_PATTERN = (
    r"(?P<prefix>ENS[A-Z]{0,3}G|FBGN|WBGENE)\d{7}"  # Ensembl keeps FlyBase's and WormBase's ids
)


class GeneKeys:
    """The distinct upper-case forms of `ids`. Type and species detection share its cached lookups."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = to_string_array(ids)
        self.keys = pc.ascii_upper(self.ids).unique()
        self._is_symbol_by_species: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def ensembl_ids(self) -> pa.Array:
        candidates = self.keys.filter(pc.greater(pc.binary_length(self.keys), 10))
        return candidates.filter(pc.match_substring_regex(candidates, _ENSEMBL_PATTERN))

    @cached_property
    def integers(self) -> np.ndarray | None:
        """The integers in the keys, or None unless most keys have one."""
        pattern = r"^(?:GENEID:|[^|]*\|)?(?P<number>\d{1,12})(?:\.0)?$"
        matches = self.keys.filter(pc.match_substring_regex(self.keys, pattern))  # faster than extraction
        if 2 * len(matches) <= len(self):
            return None
        return pc.extract_regex(matches, pattern).field(0).cast(pa.int64()).to_numpy()

    @cached_property
    def entrez_species(self) -> str | None:
        return None if self.integers is None else _infer_entrez_species(self.integers)

    def is_symbol(self, species: str) -> np.ndarray:
        """Return a mask of the keys that are current symbols of `species`."""
        if species not in self._is_symbol_by_species:
            self._is_symbol_by_species[species] = has_name(self.keys, species, "symbol")
        return self._is_symbol_by_species[species]

    def is_name(self, species: str, is_skipped: np.ndarray | bool = False) -> np.ndarray:
        """Return a mask of the symbols, previous symbols and aliases, which is True for skipped keys."""
        is_match = self.is_symbol(species) | is_skipped
        for name_type in ("previous", "alias"):
            unmatched = np.flatnonzero(~is_match)
            is_match[unmatched] = has_name(self.keys.take(unmatched), species, name_type)
        return is_match

    def is_known(self, species: str, is_skipped: np.ndarray | bool = False) -> np.ndarray:
        """Return `is_name`, with the human names if `species` uses them."""
        is_match = self.is_name(species, is_skipped)
        return self.is_name("human", is_match) if species in HUMAN_NOMENCLATURE_SPECIES else is_match


type Identifiers = Sequence[str] | GeneKeys


def _to_keys(ids: Identifiers) -> GeneKeys:
    return ids if isinstance(ids, GeneKeys) else GeneKeys(ids)


def detect_identifier_type(ids: Identifiers) -> str | None:
    """Return `symbol`, `ensembl` or `entrez`, or None for probes, row numbers and anything else."""
    keys = _to_keys(ids)
    if 2 * len(keys.ensembl_ids) > len(keys):
        return "ensembl"
    if keys.integers is not None:
        return "entrez" if keys.entrez_species else None
    for is_match in (keys.is_symbol, keys.is_name):
        if len(keys) and any(is_match(species).mean() >= _MIN_MATCH_FRACTION for species in SPECIES):
            return "symbol"
    return None


def count_recognized_genes(ids: Sequence[str]) -> int:
    """Count the distinct `ids` that are genes of the best-fitting species, or return 0 if few are."""
    keys = GeneKeys(ids)
    if 2 * len(keys.ensembl_ids) > len(keys):
        return len(keys.ensembl_ids)
    if keys.integers is not None:
        species = keys.entrez_species
        return int(np.isin(keys.integers, _read_entrez_ids(species)).sum()) if species else 0
    species = max(_OWN_NOMENCLATURE_SPECIES, key=lambda name: keys.is_symbol(name).sum())
    count = int(keys.is_known(species).sum())
    return count if count >= _MIN_MATCH_FRACTION * len(keys) else 0


def infer_species(ids: Identifiers) -> str | None:
    """Return the species of `ids`, or None if it is ambiguous.

    Species-specific symbols, such as HLA-A, H2-K1, RT1-A1 and SLA-1, determine the result. Pig, dog and
    macaque tables that contain only human symbols are classified as human. Ensembl ids of an unsupported
    species raise an InputError.
    """
    keys = _to_keys(ids)
    if id_species := _infer_species_from_ids(keys):
        return id_species
    is_current = {species: keys.is_symbol(species) for species in _OWN_NOMENCLATURE_SPECIES}
    best_species = max(is_current, key=lambda species: is_current[species].sum())
    if is_current[best_species].sum() <= _MIN_MATCH_FRACTION * len(keys):
        return None
    if best_species == "human" and (best_species := _infer_human_symbol_species(keys.keys)) != "human":
        is_current[best_species] = keys.is_symbol(best_species)
    is_matched = is_current[best_species] | (is_current["human"] & (best_species in _HUMAN_SYMBOL_SPECIES))
    alternatives = [
        species
        for species in _OWN_NOMENCLATURE_SPECIES
        if species != best_species and not (species == "human" and best_species in _HUMAN_SYMBOL_SPECIES)
    ]
    is_irrelevant = ~np.any([is_current[species] for species in alternatives], axis=0)
    is_unknown = ~keys.is_known(best_species, is_irrelevant)
    alternatives = [
        species
        for species in alternatives
        if (is_matched & ~is_current[species]).sum() < max(3, 4 * (is_current[species] & is_unknown).sum())
    ]
    if not alternatives:
        return best_species
    # The symbols match several species: break the tie by letter case.
    case_matches = [species for species in (best_species, *alternatives) if _matches_case(keys, species)]
    return case_matches[0] if len(case_matches) == 1 else None


def check_species(ids: Identifiers, species: str) -> None:
    """Raise an InputError if the identifiers clearly belong to another species."""
    validate_species(species)
    keys = _to_keys(ids)
    inferred, conflicts = _infer_species_from_ids(keys), keys.keys
    if inferred is None:
        min_count = max(10, 0.02 * len(keys))
        if (~keys.is_symbol(species)).sum() < min_count:
            return
        is_unknown = ~keys.is_known(species)
        if is_unknown.sum() < min_count or (inferred := infer_species(keys)) in (None, species):
            return
        assert inferred is not None
        conflicts = keys.keys.filter(is_unknown & keys.is_symbol(inferred))
        is_recased = inferred == "human" and not _matches_case(keys, "human") and _matches_case(keys, species)
        if len(conflicts) < min_count or is_recased:
            return
    if inferred != species:
        examples = keys.ids.filter(pc.is_in(pc.ascii_upper(keys.ids), conflicts)).unique().to_pylist()
        raise InputError(
            t"The genes were given as {species}, but their identifiers are those of {inferred}: "
            t"{format_items(examples, 3)}. Give {Hint(species=inferred)}, or check that source and target "
            t"are not swapped.",
            "species",
        )


def _matches_case(keys: GeneKeys, species: str) -> bool:
    original_ids = keys.ids.unique()
    symbols = read_column(f"{species}_genes", "symbol")
    return 2 * pc.is_in(symbols, original_ids).true_count > len(original_ids)


def _infer_human_symbol_species(keys: pa.Array) -> str:
    """Return pig, macaque or dog if enough symbols are specific to it, and otherwise human."""
    # Other names that HGNC lacks, such as U6 and Y_RNA, also occur in human annotations.
    specific_keys = keys.filter(
        pc.match_substring_regex(keys, r"^(LOC\d|SLA-|DLA-|MAMU-|C[0-9X]+H[0-9X]+ORF)")
    )
    min_count = max(5, 0.003 * len(keys))
    if len(specific_keys) < min_count:
        return "human"
    match_counts = {
        species: (
            has_name(specific_keys, species, "symbol") | has_name(specific_keys, species, "previous")
        ).sum()
        for species in HUMAN_NOMENCLATURE_SPECIES
    }
    best_species = max(match_counts, key=match_counts.__getitem__)
    return best_species if match_counts[best_species] >= min_count else "human"


def _infer_species_from_ids(keys: GeneKeys) -> str | None:
    """Infer the species from Ensembl or Entrez ids, which symbol lists also use for unnamed genes."""
    if len(keys.ensembl_ids) > min(len(keys) / 2, max(10, len(keys) / 100)):
        prefix = _find_common_prefix(keys.ensembl_ids)
        species = SPECIES_BY_ID_PREFIX.get(prefix, f"the species with Ensembl's prefix {prefix}")
        if species not in SPECIES:
            examples = format_items([key for key in keys.ensembl_ids.to_pylist() if prefix in key][:2])
            raise create_unsupported_species_error(f"The gene ids, such as {examples}, are of {species}")
        return species
    return keys.entrez_species


def _find_common_prefix(ensembl_ids: pa.Array) -> str:
    """Return the most frequent species prefix."""
    first_prefix = pc.extract_regex(ensembl_ids[:1], _ENSEMBL_PATTERN).field(0)[0].as_py()
    if 2 * pc.starts_with(ensembl_ids, f"{first_prefix}0").true_count > len(ensembl_ids):
        return first_prefix  # a majority, found without the far slower extraction
    counts = pc.value_counts(pc.extract_regex(ensembl_ids, _ENSEMBL_PATTERN).field(0)).to_pylist()
    return max(counts, key=lambda count: (count["counts"], count["values"]))["values"]


@cache
def _read_entrez_ids(species: str) -> np.ndarray:
    return read_column(f"{species}_genes", "entrez").values.cast(pa.int64()).to_numpy()


def _infer_entrez_species(integers: np.ndarray) -> str | None:
    """Return the species whose Entrez ids match `integers`, or None.

    Most small integers are human Entrez ids, so the match rate is tested against a null rate from
    shifted integers. True ids exceed that rate; row numbers and probe ids do not.
    """
    match_rates = {species: np.isin(integers, _read_entrez_ids(species)).mean() for species in SPECIES}
    species = max(match_rates, key=match_rates.__getitem__)
    rate = match_rates[species]
    if rate == 1 and np.ptp(integers) > 20 * len(integers):  # sparse, and all match
        return species
    shifted = integers[:, None] + np.array([-23, -11, -5, 5, 11, 23])
    null_rate = np.isin(shifted, _read_entrez_ids(species)).mean()
    min_excess = max(0.08, 5 * np.sqrt(null_rate * (1 - null_rate) / len(integers)))  # five standard errors
    return species if rate >= _MIN_MATCH_FRACTION and rate - null_rate > min_excess else None
