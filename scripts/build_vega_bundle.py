"""Rebuild the JavaScript that renders figures in reports and in the app, for Altair's Vega-Lite version.

The bundle is committed because building it takes longer than a run.
"""

import altair as alt
import vl_convert

from speciesbridge.report.style import VEGA_BUNDLE_PATH

vega_lite_version = ".".join(alt.SCHEMA_VERSION.split(".")[:2])
VEGA_BUNDLE_PATH.write_bytes(f"{vl_convert.javascript_bundle(vl_version=vega_lite_version)}\n".encode())
