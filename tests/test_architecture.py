import ast
import inspect
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import speciesbridge as sb
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.translation.options import TranslateOptions

PACKAGE = Path(sb.__file__).parent
LAYERS = (
    "hints errors text cache limits files staging parallel model genes io stats preprocessing signatures "
    "methods inference storage report results workflows datasets web cli __main__"
).split()


def list_imported_names(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        assert node.level == 0
        return [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return []


@cache
def build_import_graph():
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        names = {
            name
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            for name in list_imported_names(node)
        }
        internal = {
            name.removeprefix("speciesbridge.") for name in names if name.startswith("speciesbridge.")
        }
        graph[".".join(path.relative_to(PACKAGE).with_suffix("").parts)] = internal - {"__version__"}
    return graph


def get_layer_index(module):
    return LAYERS.index(module.split(".")[0])


def test_imports_run_one_way():
    graph = dict(build_import_graph())
    del graph["__init__"]
    del graph["methods.registry"]  # imports its protocol for type checking only
    upward = [
        (module, used)
        for module in graph
        for used in graph[module]
        if get_layer_index(used) > get_layer_index(module)
    ]
    assert upward == []
    TopologicalSorter(graph).prepare()  # raises on a cycle within a layer


@pytest.mark.parametrize("name", sb.__all__)
def test_public_name_is_documented_and_visible_to_type_checkers(name):
    public = getattr(sb, name)
    assert public.__doc__
    assert f"{public.__module__.removeprefix('speciesbridge.')}.{name}" in build_import_graph()["__init__"]


@pytest.mark.parametrize(
    ("name", "model"),
    [("load_cohort", LoadOptions), ("translate", TranslateOptions), ("compare", CompareOptions)],
)
def test_function_signature_matches_options_model(name, model):
    parameters = inspect.signature(getattr(sb, name)).parameters
    defaults = {option: parameters[option].default for option in model.get_specs()}
    assert model(**defaults).to_arguments() == model().to_arguments()


def test_help_imports_no_numerical_library():
    code = "import sys, speciesbridge.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
