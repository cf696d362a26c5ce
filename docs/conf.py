"""Sphinx configuration. The build needs no network, and the site requests nothing from another host."""

import sys
from pathlib import Path

from speciesbridge import __version__

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = "speciesbridge"
release = __version__
extensions = [
    "command_reference",
    "mathml",
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx_copybutton",
]
exclude_patterns = ["_build"]
nitpicky = True
smartquotes = False  # it would turn the -- of an option into a dash

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"speciesbridge {release}"
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # it fetches each page, which fails under file://
copybutton_exclude = ".linenos, .gp, .go"
