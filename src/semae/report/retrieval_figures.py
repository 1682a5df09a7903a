"""The DRSAE paper's figures."""

from collections.abc import Iterator

import numpy as np

from semae.report.drawing import COLOURS, MARKERS, Drawn, line, margin, panels, short, with_legend
from semae.report.naming import direction, names
from semae.report.variants import NAMING, Study, grouped, without

DODGE = 0.07  # of the distance between code sizes


def precision_recall(study: Study) -> Iterator[Drawn]:
    directions = list(study.variants[0].runs[0].curves["precision"])[:2]
    figure, cells = panels(len(directions))
    for way, axes in zip(directions, cells, strict=True):
        for place, variant in enumerate(study.variants[:14]):
            if way in (curves := variant.runs[0].curves)["precision"]:
                axes.plot(curves["recall"], curves["precision"][way], label=variant.name, **line(place))
        axes.set(xlabel="recall", ylabel="precision", title=short(way.replace("_to_", " to ")))
    yield "precision_recall", "Precision against recall in each model's first run", with_legend(figure)


def code_size_figures(study: Study) -> Iterator[Drawn]:
    sized = [variant for variant in study.variants if variant.settings.get("model.code", "").isdecimal()]
    sized.sort(key=lambda variant: int(variant.settings["model.code"]))
    series = grouped(sized, lambda variant: frozenset(without(variant.settings, ["model.code"]).items()))
    if not (series := [one for one in series if len(one) > 1][:14]):
        return
    labels = names([without(one[0].settings, ["model.code"]) for one in series], NAMING)
    sizes = [np.array([int(variant.settings["model.code"]) for variant in one]) for one in series]
    ticks = np.unique(np.concatenate(sizes))
    # Some codes give equal results, and their curves would hide each other.
    shifts = DODGE * np.diff(ticks).min() * (np.arange(len(series)) - (len(series) - 1) / 2)
    directions = [metric for metric in series[0][0].runs[0].metrics if metric.startswith("map50/")][:2]
    for name, caption, metrics in (
        ("code_size", "mAP", {metric: f"mAP@50, {direction(metric)}" for metric in directions}),
        ("hamming", "Hamming loss", {"hamming_loss": "Hamming loss"}),
    ):
        if not any(one[0].values(next(iter(metrics))) for one in series):
            continue
        figure, cells = panels(len(metrics))
        for (metric, title), axes in zip(metrics.items(), cells, strict=True):
            for place, one in enumerate(series):
                axes.errorbar(
                    sizes[place] + shifts[place],
                    [variant.mean(metric) for variant in one],
                    [margin(variant.values(metric)) for variant in one],
                    label=labels[place],
                    marker=MARKERS[place % len(MARKERS)],
                    markersize=4,
                    fillstyle="none",
                    elinewidth=0.6,
                    **line(place),
                )
            axes.set(xlabel="code size", ylabel=short(title), xticks=ticks)
        if name == "hamming":
            chance = np.nanmean([one[0].mean("hamming_loss_no_labels") for one in series])
            cells[0].axhline(chance, color="grey", linewidth=0.6, label="predicting no label")
        caption += " against code size, with 95% intervals over runs. Curves are set slightly apart sideways"
        yield name, caption, with_legend(figure)


def latent_scatter(study: Study) -> Iterator[Drawn]:
    if not (variants := [variant for variant in study.variants[:6] if variant.runs[0].curves["scatter"]]):
        return
    figure, cells = panels(len(variants), 3, (2.5, 2.5))
    for variant, axes in zip(variants, cells, strict=True):
        classes = variant.runs[0].curves["scatter"]
        for modality, marker in zip(next(iter(classes.values())), "ox+^", strict=False):
            # A factor on one modality changes no ranking, and without it the smaller would be a blob.
            size = np.sqrt(np.square(np.concatenate([one[modality] for one in classes.values()])).mean()) or 1
            for colour, (label, points) in zip(COLOURS, classes.items(), strict=False):
                style = {"color": colour, "markersize": 3, "alpha": 0.7, "fillstyle": "none", "mew": 0.7}
                axes.plot(
                    *np.transpose(points[modality]) / size,
                    marker,
                    label=f"class {label}, {modality}",
                    **style,
                )
        axes.set_title(short(variant.name), fontsize=8)
    figure.supxlabel("first code dimension", fontsize=9)
    figure.supylabel("second code dimension", fontsize=9)
    yield (
        "latent",
        "Test rows of the three largest classes, with each modality at unit size",
        with_legend(figure),
    )
