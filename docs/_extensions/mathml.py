"""A Sphinx math renderer that emits MathML, which browsers display without a script or a web font."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging

logger = logging.getLogger(__name__)


def visit_math(translator, node):
    is_block = isinstance(node, nodes.math_block)
    markup = convert(node.astext(), display="block" if is_block else "inline")
    if "\\" in markup:  # latex2mathml copies an unknown command to its output
        logger.warning("Unknown LaTeX command in %r", node.astext(), location=node)
    translator.body.append(f'<div class="math">{markup}</div>' if is_block else markup)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (visit_math, None), (visit_math, None))
    return {"parallel_read_safe": True}
