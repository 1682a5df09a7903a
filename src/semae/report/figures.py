"""The figures of one dataset. Each function yields those for which the study has what it needs."""

from collections.abc import Iterator

import numpy as np

from semae.metrics.novelty import roc_curve
from semae.report.drawing import COLOURS, Drawn, line, margin, panels, short, with_legend
from semae.report.naming import TITLES, scale
from semae.report.retrieval_figures import code_size_figures, latent_scatter, precision_recall
from semae.report.variants import Study

CURVE_SEEDS = 5


def per_run(study: Study) -> Iterator[Drawn]:
    variants = study.variants[:20]
    figure, (axes,) = panels(size=(4.6, 0.8 + 0.26 * len(variants)))
    for place, variant in enumerate(variants):
        values = scale(study.metric) * np.array(variant.values(study.metric))
        axes.plot(values, np.full(len(values), place), "o", alpha=0.45, color=COLOURS[0], markeredgewidth=0)
        axes.errorbar(values.mean(), place, xerr=margin(values), fmt="|", color="black", markersize=12, lw=1)
    axes.set_yticks(range(len(variants)), [short(variant.name) for variant in variants])
    axes.set(xlabel=TITLES[study.metric], ylim=(len(variants) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.25)
    yield "per_run", "Each run as a dot, and the mean with its 95% interval over the runs", figure


def score_figures(study: Study) -> Iterator[Drawn]:
    variants = study.leading
    roc, (axes,) = panels()
    spread, cells = panels(len(variants), 4, (1.7, 1.7))
    axes.plot([0, 1], [0, 1], color="lightgrey", linewidth=0.8)
    for place, (variant, cell) in enumerate(zip(variants, cells, strict=True)):
        novel, scores = (variant.runs[0].scores[column].to_numpy() for column in ("novel", "score"))
        axes.plot(*roc_curve(novel, scores), label=variant.name, **line(place))
        shown = np.minimum(scores, np.quantile(scores, 0.98))
        for rows, label, colour in ((~novel, "normal", COLOURS[0]), (novel, "novel", COLOURS[1])):
            counts, edges = np.histogram(
                shown[rows], 25, (shown.min(), shown.max() + 1e-9 * abs(shown.max()))
            )
            cell.stairs(counts / rows.sum(), edges, fill=True, alpha=0.5, color=colour, label=label)
        cell.set_title(short(variant.name), fontsize=8)
        cell.locator_params(nbins=3)
    spread.supxlabel("score", fontsize=9)
    spread.supylabel("share of rows", fontsize=9)
    axes.set(xlabel="false-alarm rate", ylabel="detection rate")
    yield "roc", "ROC curve of each model's first run", with_legend(roc)
    yield (
        "scores",
        "Scores in each model's first run; the top 2% are drawn in the last bin",
        with_legend(spread),
    )


def epoch_figures(study: Study) -> Iterator[Drawn]:
    histories = {one.name: [run.history for run in one.runs[:CURVE_SEEDS]] for one in study.leading}
    is_detector = study.metric == "auc"  # retrievers' objectives are on scales of their own
    plots = {
        "training": {"loss": "loss" if is_detector else "objective over its first value", "auc": "test AUC"},
        "sparsity_curves": {
            "sparsity/below_1e-4": "share of weights below 1e-4",
            "sparsity/mean_abs": "mean |w|",
        },
    }
    for name, wanted in plots.items():
        columns = [column for column in wanted if any(column in runs[0] for runs in histories.values())]
        if not columns:
            continue
        figure, cells = panels(len(columns))
        for column, axes in zip(columns, cells, strict=True):
            for place, (label, runs) in enumerate(histories.items()):
                for run in (run.dropna(subset=column) for run in runs if column in run):
                    values = run[column].to_numpy()
                    axes.plot(
                        run["epoch"],
                        values if is_detector else values / values[:1],
                        label=label,
                        **line(place),
                    )
            axes.set(xlabel="epoch", ylabel=wanted[column])
            axes.locator_params(axis="x", integer=True)
            low, high = axes.dataLim.intervaly
            if column == "loss" and high > 30 * low > 0:
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_formatter("")
        caption = (
            f"{' and '.join(wanted[one] for one in columns)}, for up to {CURVE_SEEDS} runs of each model"
        )
        yield name, caption[0].upper() + caption[1:], with_legend(figure)


def figures(study: Study) -> Iterator[Drawn]:
    retrieval = [precision_recall, code_size_figures, latent_scatter, epoch_figures]
    drawers = {"auc": [score_figures, epoch_figures], "map_mean": retrieval, "recall10_mean": [epoch_figures]}
    for draw in (per_run, *drawers.get(study.metric, ())):
        yield from draw(study)
