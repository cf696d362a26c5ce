"""Figure constants: the Okabe-Ito color-blind-safe palette, sizes and the Vega-Lite configuration."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import altair as alt

type Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart

VEGA_BUNDLE_PATH = Path(__file__).parent / "templates" / "vendor" / "vega.min.js"

RED, BLUE, GREEN, ORANGE, SKY_BLUE, PINK = "#D55E00", "#0072B2", "#009E73", "#E69F00", "#56B4E9", "#CC79A7"
BLACK, GRAY, LIGHT_GRAY = "#22272e", "#6e7781", "#c3c9d0"
WIDTH, HEIGHT = 480, 300
CONCORDANCE_COLORS = {"same way": BLUE, "opposite ways": ORANGE}

VEGA_CONFIG: dict[str, Any] = {
    "font": "Arial, Helvetica, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": "#dde2e7", "continuousWidth": WIDTH, "continuousHeight": HEIGHT},
    "axis": {
        "grid": False,
        "domainColor": GRAY,
        "tickColor": GRAY,
        "labelColor": BLACK,
        "titleColor": BLACK,
        "labelFontSize": 11,
        "labelLimit": 380,
        "labelSeparation": 4,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {
        "orient": "top",
        "title": None,
        "labelFontSize": 12,
        "labelColor": BLACK,
        "labelLimit": 300,
        "titleFontWeight": "normal",
        "titleFontSize": 12,
        "symbolOpacity": 1,
        "symbolSize": 70,
        "offset": 10,
    },
    "header": {"title": None, "labelFontSize": 12, "labelFontWeight": "bold", "labelColor": BLACK},
    "title": {"anchor": "start", "fontSize": 12, "color": GRAY},
    "text": {"fontSize": 11, "color": BLACK},
}
