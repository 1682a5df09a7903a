"""How every figure looks and is saved."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from semae.core.atomic_files import open_atomically
from semae.metrics.resampling import mean_interval

# Okabe and Ito's colours, without their yellow. Lines differ in dashes and markers too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv<>ph"
FONT, DPI = "DejaVu Sans", 300
STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 3,
    "pdf.fonttype": 42,  # publishers refuse Type 3
}
Drawn = tuple[str, str, Figure]  # a name, a caption and the figure


def line(place: int) -> dict[str, Any]:
    return {
        "color": COLOURS[place % len(COLOURS)],
        "linestyle": DASHES[place % len(DASHES)],
        "linewidth": 1.2,
    }


def margin(values: Any) -> float:
    """Half of the 95% interval of their mean."""
    return float(np.ptp(mean_interval(values))) / 2 if len(values) > 1 else 0


def panels(
    count: int = 1, columns: int = 2, size: tuple[float, float] = (3.4, 2.9)
) -> tuple[Figure, list[Any]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure((size[0] * columns + 2.2, size[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


@cache
def font_with(character: str) -> str | None:
    usable = [one for one in font_manager.fontManager.ttflist if not one.name.startswith("Last Resort")]
    for font in sorted(usable, key=lambda one: (one.name != FONT, one.name, one.weight != 400)):
        if Path(font.fname).exists() and font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def short(name: str) -> str:
    """A character that no installed font has is spelt by its code point, so that names still differ."""
    name = name if len(name) <= 45 else f"{name[:22]}…{name[-22:]}"
    return "".join(one if one.isascii() or font_with(one) else f"<U+{ord(one):04X}>" for one in name)


def with_legend(figure: Figure) -> Figure:
    lines = {
        label: line
        for axes in figure.axes
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(lines.values(), map(short, lines), loc="outside right upper")
    return figure


def save(figure: Figure, path: Path) -> None:
    """As PNG and as PDF."""
    texts = figure.findobj(Text)
    fonts = {font_with(one) for text in texts for one in text.get_text() if not one.isascii()}
    for text in texts:
        text.set_fontfamily([FONT, *sorted(filter(None, fonts - {FONT}))])
    with open_atomically(path) as file:
        figure.savefig(file, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    figure.set_layout_engine("none")  # the layout is settled, and takes half of the time
    with open_atomically(path.with_suffix(".pdf")) as file:
        figure.savefig(file, format="pdf")
