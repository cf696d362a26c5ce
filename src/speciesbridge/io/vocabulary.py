"""Patterns for the names of non-measurement rows and columns, and the markers of missing values."""

import re
import string
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MISSING_MARKERS = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "null")
MISSING_NUMBERS = sorted(
    {form for na in (*_MISSING_MARKERS, "None") for form in (na, na.lower(), na.upper())}
)
# Lowercase. "None" is a valid level of a factor such as treatment, but not a gene or subject name.
MISSING_VALUES = frozenset(map(str.lower, _MISSING_MARKERS))
MISSING_NAMES = MISSING_VALUES | {"none", "-", "--", "---"}

_PUNCTUATION = (string.whitespace + string.punctuation).encode()

_WORD, _WORD_OR_NUMBER = re.compile(r"[^\W\d_]+"), re.compile(r"[^\W\d_]+|\d+")

_IDENTIFIER = (
    r"(ensembl|ens|entrez|ncbi)(gene)?(ids?)?(version)?|(gene|feature|tracking|target|transcript|row)s?(ids?)?"
    r"|probe(set)?s?(ids?|name)?|id(ref|entifier)?|names?|rownames?"
)
_SYMBOL = r"(official|hgnc|mgi|rgd|hugo|external)?(gene)?symbols?|(external|associated)?genenames?"
_ROW_NUMBER = r"|unnamed\d+|index|no|nr"
_SAMPLE = r"samples?(ids?|names?)?|(geo)?accession|gsm|run|(patient|subject|animal|mouse|library)(id)?"
# Annotation that may start with numbers and have text further down.
_MIXED_ANNOTATION = r"(gene|tx)?(chr(om(osome)?)?(scaffold)?(name)?|strand)|seqnames?|.*entrez.*"
_ANNOTATION = (
    r"(gene|tx|transcript)?(start|end|stop)(pos(ition)?|bp)?|locus|width"
    r"|(gene|transcript|exon(ic)?|eff(ective)?)?length(bp|kb)?|(gene)?(description|title|(bio)?type)"
    r"|gc(content|percent)?|alias(es)?|synonyms?|refseq(id)?|tax(onomy)?id|(hgnc|mgi)id"
    r"|basemean|aveexpr|log2?(fc|foldchange|cpm)|foldchange|lfcse|stat|(adj)?[pq]val(ue)?|padj|fdr"
    r"|.*detection(p|pval(ue)?)?|detection(p|pval(ue)?)\d+"
)
_SUMMARY = r"(grand|row|col(umn)?)?(totals?|sums?|means?|average|median)(counts|reads)?|librarysize|libsize"
# HTSeq's and STAR's counters of unassigned reads. R may add the prefix X.
_UNASSIGNED_READS = (
    r"[xn]?(nofeature|ambiguous|toolowaqual|notaligned|alignmentnotunique|unmapped|multimapping)"
)
_METADATA = (
    r"group|condition|class|label|status|disease|diagnosis|phenotype|treatment|genotype|outcome|response"
    r"|case|iscase|age|sex|gender|batch|time(point)?|days?|dose|tissue|rin|bmi|weight|replicate"
)


class NamePattern:
    """A set of names, matched regardless of letter case and punctuation."""

    def __init__(self, *patterns: str) -> None:
        self._pattern = f"^(?:{'|'.join(patterns)})\n?$"

    def __contains__(self, name: str) -> bool:
        key = re.sub(r"\s", "", name.lower()).encode(errors="replace")
        return re.match(self._pattern, _strip_punctuation(key).decode()) is not None

    def match_names(self, names: Iterable[str]) -> np.ndarray:
        """Return a membership mask: the vectorized form of `in`."""
        # All names are stripped in one call, joined by a byte that UTF-8 never contains.
        joined = "\udcff".join([*names, ""]).encode(errors="surrogateescape")
        lines = _strip_punctuation(joined).replace(b"\xff", b"\n")
        offsets = np.append(0, np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1)
        stripped = pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, lines)))
        return pc.match_substring_regex(stripped, self._pattern).to_numpy(zero_copy_only=False)


def _strip_punctuation(text: bytes) -> bytes:
    return text.translate(None, _PUNCTUATION).lower()


SYMBOL = NamePattern(_SYMBOL)
SAMPLE = NamePattern(_SAMPLE)
ROW_NUMBER = NamePattern(_ROW_NUMBER)
IDENTIFIER = NamePattern(_IDENTIFIER, _SYMBOL)
INDEX_HEADER = NamePattern(_IDENTIFIER, _SYMBOL, _SAMPLE, _ROW_NUMBER)
TRANSCRIPT = NamePattern(r"(ensembl)?(transcript|tx|isoform)(stable)?(id|name)?(version)?|tname")
MIXED_ANNOTATION = NamePattern(_MIXED_ANNOTATION)
ANNOTATION = NamePattern(_IDENTIFIER, _SYMBOL, _MIXED_ANNOTATION, _ANNOTATION, _SUMMARY)
METADATA = NamePattern(_METADATA)
SUMMARY_ROW = NamePattern(_SUMMARY, _UNASSIGNED_READS)
# Spike-ins, and the control probes of NanoString, Affymetrix and Agilent.
CONTROL_ROW = NamePattern(
    r"(pos|neg)[a-h]\d*|ercc\d{5}.*|sirv\d+|affx.+|neg(ative)?(control|probe|prb).*"
    r"|(ge)?(dark|bright)corner\d*|e1ar60.*|3xslv1"
)


def _compile_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


# Words inside a column's name. Each only proposes a role, which the column's values must confirm.
P_VALUE = _compile_words(r"(adj)?[pq][\W_]?(val(ue)?s?|adj(ust(ed)?)?)|adj[\W_]?p|fdr|^[pq]$")
FOLD_CHANGE = _compile_words(r"(log2?[\W_]*)?fold[\W_]?change|log2?[\W_]*(fc|ratio)|log2 ?\(.+/.+\)")
TEST_STATISTIC = _compile_words(
    r"^(t|b|f|z|lr|fc|lfc|se)$|[\W_](t|lr|fc|lfc)$|stat(istic)?|lfcse|scores?|pct"
)
GENE_PROPERTY = _compile_words(r"length|len|size|start|end|position|gc|exons?|dispersion")
MEAN = _compile_words(r"(base|group)?means?[ab]?|avg|average|median|aveexpr|logcpm")

# Quantities in order of preference.
QUANTITY_ORDER = {
    word: order
    for order, words in enumerate(
        [
            "count counts readcount readcounts rawcount rawcounts reads numreads",
            "tpm",
            "fpkm rpkm",
            "signal intensity",
            "expression",
        ]
    )
    for word in words.split()
}
NORMALIZED_WORDS = frozenset("norm normalized normalised cpm log vst rlog tmm scaled".split())
BOUND_WORDS = frozenset("conf lo hi min max lower upper sd pme".split())
QUALIFIER_WORDS = (
    NORMALIZED_WORDS
    | BOUND_WORDS
    | set("raw read expected est estimate posterior mean standard deviation of ci bound uq isopct".split())
    | set("avg coverage cov unstranded stranded forward reverse first second sense antisense".split())
)
SUMMARY_WORDS = frozenset(
    "mean avg average median sum total sd se sem std stdev var variance min max basemean".split()
)


def split_words(name: str, *, digits: bool = False, camel_case: bool = False) -> tuple[str, ...]:
    """Return the lowercase runs of letters in `name`, and those of digits if `digits` is set.

    With `camel_case`, a capital after a lowercase letter also starts a word.
    """
    if camel_case:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple((_WORD_OR_NUMBER if digits else _WORD).findall(name.lower()))
