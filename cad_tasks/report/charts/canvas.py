"""What every chart shares: sizes, colours, type, and the way into a page.

    @chart
    def roc_chart(curve: Curve) -> Drawing:
        axes = panel(60)
        axes.plot(curve.x, curve.y, color=BLUE)
        return Drawing(axes, "What the chart shows, for a reader who cannot see it.")

`roc_chart(curve)` then gives an `<svg>` element that a template prints as it is. Whatever has a
`label` gets a legend above the chart.
"""

import functools
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, ParamSpec
from xml.etree import ElementTree

import matplotlib
from markupsafe import Markup
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from cad_tasks.report.render import FONTS

# Widths in millimetres. A HALF chart keeps its size on a phone; a FULL one scrolls there.
HALF = 84
FULL = 176

# Blue and vermilion stay apart under each kind of colour blindness (after Okabe and Ito). Series
# also differ in marker or dash, so that a grey print loses nothing.
BLUE = "#0b5c94"
ORANGE = "#d55e00"
SKY = "#8fbbdc"
INK = "#1b2127"
GREY = "#6a737c"
FAINT = "#dfe3e7"

_STYLE: dict[Any, Any] = {
    "font.family": "Source Sans 3",
    "font.size": 7.6,
    "text.color": INK,
    # Labels come from users' files, where a dollar sign is not mathematics.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "axes.facecolor": "none",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 7.6,
    "axes.labelpad": 2,
    "axes.titlelocation": "left",
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.6,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.5,
    "xtick.major.pad": 2.5,
    "ytick.labelcolor": INK,
    "ytick.left": False,
    "ytick.major.pad": 0.5,
}
_MM_PER_INCH = 25.4

font_manager.fontManager.addfont(FONTS / "source-sans-3-400.ttf")

P = ParamSpec("P")


@dataclass(frozen=True)
class Drawing:
    """Any axes of a finished figure, and what the figure says in words."""

    axes: Axes
    alternative: str


def chart(draw: Callable[P, Drawing]) -> Callable[P, Markup]:
    """Make a drawing function work in the house style and return an inline `<svg>` element."""

    @functools.wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Markup:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            # Matplotlib only measures the text; the viewer finds a font for any other script.
            warnings.filterwarnings("ignore", message="Glyph .* missing from font")
            return _inline(draw(*args, **kwargs))

    return drawn


def sheet(width: float, height: float) -> Figure:
    """An empty figure, sized in millimetres, for a chart of several panels."""
    inches = (width / _MM_PER_INCH, height / _MM_PER_INCH)
    return Figure(inches, dpi=72, frameon=False, layout="constrained")


def panel(height: float) -> Axes:
    return sheet(HALF, height).add_subplot()


def labelled_rows(labels: Sequence[str], extra_height: float = 19, row_height: float = 4.2) -> Axes:
    """A panel with one row per label, from the top, at y = 0, 1, 2..."""
    axes = panel(extra_height + row_height * len(labels))
    axes.set_yticks(range(len(labels)), [shortened(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return axes


def in_percent(axes: Axes, which: Literal["x", "y", "xy"]) -> None:
    for name in which:
        axis = axes.xaxis if name == "x" else axes.yaxis
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.3g}%"))


def shortened(label: str, width: int = 34) -> str:
    """One line of printable text, as XML cannot hold a control character."""
    label = "".join(letter if letter.isprintable() else " " for letter in label).strip()
    return label if len(label) <= width else textwrap.wrap(label, width - 1)[0] + "…"


def _inline(drawing: Drawing) -> Markup:
    figure = drawing.axes.get_figure(root=True)
    assert figure is not None
    if not figure.legends and (n_keys := len(drawing.axes.get_legend_handles_labels()[0])):
        columns = n_keys if n_keys < 4 else 2
        figure.legend(loc="outside upper right", ncols=columns, borderaxespad=0, borderpad=0)
    canvas, document = FigureCanvasSVG(figure), io.StringIO()
    # Laid out here, since printing would draw everything once more only to do so.
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)
    # Gives each chart on a page ids of its own, and the same ones every night.
    with matplotlib.rc_context({"svg.hashsalt": drawing.alternative}):
        canvas.print_figure(document, format="svg")
    drawn = ElementTree.fromstring(document.getvalue())
    for element in drawn.iter():
        _simplify(element)

    is_wide = figure.get_figwidth() * _MM_PER_INCH > 1.5 * HALF
    svg = ElementTree.Element(
        "svg",
        {
            "class": "chart wide" if is_wide else "chart",
            "role": "img",
            "stroke-linejoin": "round",
            **{key: drawn.attrib[key] for key in ("viewBox", "width", "height")},
        },
    )
    ElementTree.SubElement(svg, "title").text = drawing.alternative
    svg.extend(_marks(drawn))
    return Markup(ElementTree.tostring(svg, encoding="unicode"))


def _simplify(element: ElementTree.Element) -> None:
    """Inside HTML, SVG takes no namespaces, and WeasyPrint reads attributes faster than styles."""
    element.tag = element.tag.rpartition("}")[2]
    element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    element.tail = None
    for declaration in filter(None, element.attrib.pop("style", "").split("; ")):
        element.set(*declaration.split(": "))


def _marks(parent: ElementTree.Element) -> list[ElementTree.Element]:
    """What is drawn, without the page-wide style sheet and the groups that only carry an id.

    Those ids would repeat from chart to chart, and WeasyPrint's time grows with every element.
    """
    marks = []
    for child in parent:
        if child.tag == "g" and set(child.attrib) <= {"id"}:
            marks += _marks(child)
        elif child.tag != "metadata" and child.find("style") is None:
            marks.append(child)
    return marks
