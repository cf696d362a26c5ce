"""Which samples come from one person or animal, by the sample sheet and by the values."""

import re
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from speciesbridge.errors import format_items
from speciesbridge.hints import Hint, format_message
from speciesbridge.io.vocabulary import MISSING_NAMES
from speciesbridge.model.cohort import Cohort
from speciesbridge.preprocessing import replicates
from speciesbridge.preprocessing.columns import MIN_IDENTIFIER_LEVELS, infer_role
from speciesbridge.preprocessing.covariates import normalize_column
from speciesbridge.preprocessing.groups import find_column

NO_SUBJECTS_ADVICE = t"If the samples are independent, give {Hint(subject='sample')}."
_SUBJECT_COLUMN_NAME = re.compile(
    r"(subject|patient|donor|individual|participant|person|animal|mouse)[ ._-]?(id|no|number)?"
)
_detected: WeakKeyDictionary[Cohort, dict[bool, Subjects]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Subjects:
    """Which samples of a cohort come from one person or animal.

    Attributes
    ----------
    codes
        By sample name, an integer that is equal for samples of one subject.
    column
        The column of the sample sheet that was used, if any.
    is_inferred
        Whether repeats were detected, as opposed to named by the option `subject`.
    paired_column
        An unused column whose values repeat only across the two groups.
    replicates
        The names of each set of technical replicates that `column` does not already join.
    """

    codes: pd.Series
    column: str | None = None
    is_inferred: bool = False
    paired_column: str | None = None
    replicates: tuple[tuple[str, ...], ...] = ()

    @property
    def origin(self) -> str:
        """How the subjects were found, as a phrase that follows "subjects,"."""
        phrases = [f"by its column {self.column!r}"] if self.column else []
        if self.replicates:
            phrases.append(
                f"counting each set of technical replicates once ({format_items(self.replicates[0], 3)})"
            )
        return " and ".join(phrases)

    def encode(self, samples: pd.Index) -> np.ndarray:
        """Return the codes of `samples`, numbered from 0 in order of first appearance."""
        return pd.factorize(self.codes[samples].to_numpy())[0]

    def format_notes(self, cohort_name: str) -> list[str]:
        """Return the notes for the run record: what was inferred, and which option overrides it."""
        notes, advice = [], format_message(NO_SUBJECTS_ADVICE)
        if self.is_inferred and self.column:
            notes.append(
                f"The column '{self.column}' of {cohort_name} repeats, so samples with one value count as "
                f"one subject. {advice}"
            )
        if self.replicates:
            notes.append(
                f"In {cohort_name}, {sum(map(len, self.replicates))} samples differ from another only as "
                f"technical replicates do, such as {format_items(self.replicates[0], 3)}. Each such set "
                f"counts once, which leaves {self.codes.nunique()} subjects. {advice}"
            )
        if self.paired_column:
            option = format_message(t"{Hint(subject=self.paired_column)}")
            notes.append(
                f"The column '{self.paired_column}' of {cohort_name} has the same values in both groups. If "
                f"they are the same people or animals, give {option} for a paired test."
            )
        return notes


def resolve_subjects(cohort: Cohort, subject: str | None, *, labeled: bool) -> Subjects:
    """Return the subjects by the column `subject` or, if the cohort lacks it, the detected ones.

    The column `group` is read only if `labeled`.
    """
    sheet = cohort.samples
    if subject and (match := find_column(sheet, subject)) is not None:
        return Subjects(pd.Series(encode_subjects(sheet, str(match.name)), sheet.index), str(match.name))
    cached = _detected.setdefault(cohort, {})
    if labeled not in cached:
        cached[labeled] = _detect_subjects(cohort, labeled)
    return cached[labeled]


def _detect_subjects(cohort: Cohort, labeled: bool) -> Subjects:
    sheet = cohort.samples.drop(columns="group", errors="ignore")
    groups = encode_subjects(cohort.samples, "group") if labeled and "group" in cohort.samples else None
    distances = replicates.compute_sample_distances(cohort.expression.to_numpy())
    column, paired_column = _find_named_column(sheet), None
    # Animals are often numbered from 1 in each group, so a labeled cohort needs repeats within a group.
    # Treating true pairs as independent loses power but does not inflate the type I error.
    if column and labeled and not _repeats_within_group(encode_subjects(sheet, column), groups):
        column, paired_column = None, column
    if not column and distances:
        column = _find_similar_column(sheet, distances, groups)

    codes, joined = encode_subjects(sheet, column), []
    if distances:
        excluded = _list_factor_levels(sheet, groups)
        for members in replicates.find_replicate_sets(
            distances, excluded, is_zscored=cohort.scale == "zscore"
        ):
            rows = list(members)
            if np.ptp(codes[rows]):
                codes = np.where(np.isin(codes, codes[rows]), codes[rows[0]], codes)
                joined.append(tuple(sorted(map(str, sheet.index[rows]))))
    is_inferred = bool(column or joined)
    return Subjects(pd.Series(codes, sheet.index), column, is_inferred, paired_column, tuple(sorted(joined)))


def _find_named_column(sheet: pd.DataFrame) -> str | None:
    """Find a column with a subject-like name and repeated values. Two levels would be a binary flag."""
    candidates = (column for column in sheet if _SUBJECT_COLUMN_NAME.fullmatch(str(column).casefold()))
    return next((x for x in candidates if 2 < encode_subjects(sheet, x).max() + 1 < len(sheet)), None)


def _find_similar_column(
    sheet: pd.DataFrame, distances: replicates.SampleDistances, groups: np.ndarray | None
) -> str | None:
    """Find the column of any name with the fewest levels that are many, small and hold similar samples."""
    level_counts = {}
    for name, column in sheet.items():
        codes = encode_subjects(sheet, name)
        if codes.max() + 1 < MIN_IDENTIFIER_LEVELS:
            continue
        level_count = len(set(normalize_column(column)) - MISSING_NAMES)
        if (
            level_count >= max(MIN_IDENTIFIER_LEVELS, int(np.bincount(codes).max()))
            and infer_role(column) in ("identifier", "unknown")
            and _repeats_within_group(codes, groups)
            and replicates.groups_similar_samples(distances, codes)
        ):
            level_counts[name] = level_count
    return min(level_counts, key=level_counts.__getitem__, default=None)


def _repeats_within_group(codes: np.ndarray, groups: np.ndarray | None) -> bool:
    return len(set(codes if groups is None else zip(codes, groups, strict=True))) < len(codes)


def _list_factor_levels(sheet: pd.DataFrame, groups: np.ndarray | None) -> set[frozenset[int]]:
    """Return the rows of each batch and sex and, given `groups`, of each group and arm. None is a subject."""
    roles = ("technical", "sex") if groups is None else ("technical", "sex", "phenotype", "design")
    factors = [] if groups is None else [groups]
    for name, column in sheet.items():
        codes = encode_subjects(sheet, name)
        if codes.max() + 1 < MIN_IDENTIFIER_LEVELS and infer_role(column) in roles:
            factors.append(codes)
    return {frozenset(np.flatnonzero(codes == code).tolist()) for codes in factors for code in set(codes)}


def encode_subjects(samples: pd.DataFrame, subject: str | None) -> np.ndarray:
    """Return an integer subject code per sample. Each sample with a missing value gets its own code."""
    if subject not in samples:
        return np.arange(len(samples))
    names = normalize_column(samples[subject]).tolist()
    keys = [row if name in MISSING_NAMES else name for row, name in enumerate(names)]
    return pd.factorize(np.array(keys, object))[0]
