"""The public docstrings describe every parameter, and their examples run."""

import doctest
import inspect
import re

import pytest

import speciesbridge as sb
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.results.base import Result

PUBLIC = {name: getattr(sb, name) for name in sb.__all__}
FUNCTION_NAMES = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
DOCTESTS = [
    test
    for name, value in (PUBLIC | {"Result": Result}).items()
    for test in doctest.DocTestFinder().find(value, name, globs={})
    if test.examples
]


@pytest.mark.parametrize("test", DOCTESTS, ids=lambda test: test.name)
def test_examples_run(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.DocTestRunner(verbose=False).run(test).failed == 0


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_function_documents_parameters_result_and_example(name):
    function = PUBLIC[name]
    parameters, _, rest = function.__doc__.partition("\nReturns\n")
    described = re.findall(r"^(\w+) : .+\n {4}\S", parameters, re.MULTILINE)
    assert described == list(inspect.signature(function).parameters)
    assert any(example.want for example in doctest.DocTestParser().get_examples(rest))


def test_description_comes_from_options_model_unless_docstring_has_one():
    specs, docstring = LoadOptions.get_specs(), sb.load_cohort.__doc__
    assert f"\nlayer : str\n    {specs['layer'].help}\n" in docstring
    assert f"\nsamples : path, DataFrame, Series or dict\n    {specs['samples'].help}\n" in docstring
    assert specs["where"].help not in docstring
