"""Adjusts sphinx-click's output: dataset options are listed once, and examples become code blocks."""

import re
from itertools import groupby

from speciesbridge.model.dataset_options import DatasetOptions

DATASET_FLAGS = "|".join(name.replace("_", "-") for name in DatasetOptions.get_specs())
ROLE_OPTION = re.compile(rf"\.\. option:: .*--(source|target|reference)-({DATASET_FLAGS})\b")


def remove_role_options(app, context, lines):
    """Remove the `--ROLE-NAME` copies of the options that `signature` lists as `--NAME`."""
    options = re.split(r"\n(?=\.\. option::)", "\n".join(lines))
    lines[:] = "\n".join(option for option in options if not ROLE_OPTION.match(option)).split("\n")


def format_examples(app, context, lines):
    """Convert each line block, which is a paragraph that click does not rewrap, to shell code."""
    converted = []
    for is_example, group in groupby(lines, lambda line: line.startswith("| ")):
        if is_example:
            converted += [".. code-block:: sh", ""]
        converted += [f"  {line[1:]}" if is_example else line for line in group]
    lines[:] = converted


def setup(app):
    app.setup_extension("sphinx_click")
    app.connect("sphinx-click-process-options", remove_role_options)
    app.connect("sphinx-click-process-description", format_examples)
    return {"parallel_read_safe": True}
