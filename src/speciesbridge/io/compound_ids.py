"""Row identifiers that contain a gene's name among other fields, such as `MSTRG.1|Actb` or `gene-Actb`."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.genes.detection import detect_identifier_type

_GFF_PREFIX = r"(?i)^gene[-:]"
# In order of precedence, since symbols and accessions may contain the later ones.
_SEPARATORS = (r"\|", r"[:;]+|__", r"\s*[()]\s*|\s+", "_", r"-(?=[02]\d\d$)")
_MAX_FIELD_COUNT = 10


def extract_symbols(ids: pd.Index, *, is_recognized: bool) -> pd.Series | None:
    """Return the symbol inside each identifier, empty where it has none, or None if `ids` are not compound.

    If `ids` are recognized as they stand, only bars and GFF prefixes are considered.
    """
    if is_recognized:
        texts = pa.array(ids, pa.string(), from_pandas=True)
        if not pc.any(pc.match_substring_regex(texts, f"{_GFF_PREFIX}|{_SEPARATORS[0]}")).as_py():
            return None
    names = pd.Series(ids, dtype="str")
    has_prefix = names.str.contains(_GFF_PREFIX)
    if has_prefix.any():
        names = names.str.replace(_GFF_PREFIX, "", regex=True)
    for separator in _SEPARATORS[: 1 if is_recognized else None]:
        is_compound = names.str.contains(separator)
        if is_compound.mean() < 0.05:
            continue
        fields = names.str.split(separator, n=_MAX_FIELD_COUNT, regex=True, expand=True).fillna("")
        for _, field in fields.items():
            present = field[is_compound & (field != "")]
            if present.nunique() > is_compound.sum() / 20 and detect_identifier_type(present) == "symbol":
                bare = names[~is_compound]
                has_bare_symbols = len(bare) > 0 and detect_identifier_type(bare) == "symbol"
                return (
                    field.where(is_compound, names if has_bare_symbols else "").astype(object).set_axis(ids)
                )
    if has_prefix.mean() >= 0.05 and detect_identifier_type(names) == "symbol":
        return names.astype(object).set_axis(ids)
    return None
