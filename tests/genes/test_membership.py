import pandas as pd
import pyarrow as pa
import pytest

from speciesbridge.model.membership import find_indices, is_member, join_indexes


@pytest.mark.parametrize("dtype", ["str", object])
@pytest.mark.parametrize("names_type", [pd.Index, pd.Series])
@pytest.mark.parametrize("reference_type", [list, tuple, pd.Index, pd.Series, pa.array])
def test_is_member_is_case_sensitive_and_excludes_missing_names(dtype, names_type, reference_type):
    names = names_type(["TP53", None, "Tp53", "IL6", "TP53"], dtype=dtype)
    mask = is_member(names, reference_type(["ACTB", "TP53"]))
    assert mask.tolist() == [True, False, False, False, True]


@pytest.mark.parametrize("empty", [(), pd.Index([]), pd.Index([], dtype="str"), pd.Series([], dtype=float)])
def test_is_member_accepts_empty_arguments(empty):
    assert is_member(pd.Index(["TP53"]), empty).tolist() == [False]
    assert is_member(empty, ["TP53"]).tolist() == []


def test_is_member_accepts_concatenated_series():
    names = pd.concat([pd.Series(["TP53"]), pd.Series(["IL6"])])
    assert is_member(names, names.iloc[::-1][:1]).tolist() == [False, True]
    assert is_member(names, names).tolist() == [True, True]


def test_find_indices_gives_first_occurrence_or_minus_one():
    assert find_indices(pd.Index(["b", "x", "a"]), ["a", "b", "b"]).tolist() == [1, -1, 0]


def test_join_indexes_gives_the_sorted_union_and_each_row():
    union, rows = join_indexes([pd.Index(["c", "a"]), pd.Index(["b", "c"]), pd.Index(["a"])])
    assert (union.tolist(), rows.tolist()) == (["a", "b", "c"], [[1, -1, 0], [-1, 0, 1], [0, -1, -1]])
