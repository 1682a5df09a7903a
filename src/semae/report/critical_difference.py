"""The critical-difference diagram."""

import math

from matplotlib.figure import Figure

from semae.metrics.across_datasets import LEVEL
from semae.report.comparison import Comparison
from semae.report.drawing import COLOURS, Drawn, short

BAR_STEP = 0.45  # of a row of names


def critical_difference(comparison: Comparison) -> Drawn:
    ranks, cliques, count = comparison.test.mean_ranks, comparison.test.cliques(), len(comparison.models)
    n_left, top, overhang = math.ceil(count / 2), 0.9 + BAR_STEP * len(cliques), 0.04 * count
    figure = Figure((6.8, 0.6 + 0.24 * (top + n_left)), layout="constrained")
    axes = figure.add_subplot()
    for place, (model, rank) in enumerate(zip(comparison.models, ranks, strict=True)):
        is_left = place < n_left
        depth, end = (top + place, 1 - overhang) if is_left else (top + count - 1 - place, count + overhang)
        axes.plot([rank, rank, end], [0, depth, depth], color="black", linewidth=0.8, clip_on=False)
        axes.annotate(
            f"{short(model)} ({rank:.2f})",
            (end, depth),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    for number, (first, last) in enumerate(cliques, 1):
        span, depths = [ranks[first], ranks[last]], [0.1 + BAR_STEP * number] * 2
        axes.plot(span, depths, "o-", color=COLOURS[0], linewidth=3.5, markersize=3.5, clip_on=False)
    axes.set(xlim=(1, count), ylim=(top + n_left - 0.5, 0), yticks=[])
    axes.set_xticks(range(1, count + 1, 1 + count // 16))
    axes.set_xlabel(f"mean rank over {len(comparison.complete)} datasets")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    caption = (
        "Mean ranks, the best on the left. A bar joins models that Wilcoxon's test with Holm's correction "
        f"does not tell apart at {LEVEL:.0%}"
    )
    return "critical_difference", caption, figure
