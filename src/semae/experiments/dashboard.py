"""The W&B summary run of a sweep, and a dashboard over what runs log."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from semae.core.errors import SemaeError
from semae.experiments.tracking import includes_row_data, opened

if TYPE_CHECKING:
    from semae.report.page import Report

CURVES = {
    "Novelty training": ["loss", "auc", "sparsity/below_1e-4", "sparsity/below_1e-6", "sparsity/mean_abs"],
    "DRSAE objective": [
        f"objective/{term}" for term in ("encoding", "reconstruction", "graph", "discriminative")
    ],
}
ROW_DATA_FIGURES = ("latent",)  # it shows class names and the embeddings of test rows
RESULTS = ["auc", "false_alarm_rate", "detection_rate", "map_mean", "recall10_mean"]


def log_summary(report: Report, options: Any, out: Path, sweep: str) -> None:
    import wandb

    with opened(options, save_dir=out, group=sweep, name=f"{sweep}-summary", job_type="summary") as logger:
        tables = {
            f"tables/{table.name}": wandb.Table(
                dataframe=table.frame.drop(
                    columns=[] if includes_row_data(logger) else list(table.row_data_columns), errors="ignore"
                ).astype(str)
            )
            for table in report.tables
        }
        figures = {
            f"figures/{path.stem}": wandb.Image(str(path))
            for path in report.images
            if includes_row_data(logger) or not path.stem.endswith(ROW_DATA_FIGURES)
        }
        logger.log_metrics(report.statistics | tables | figures)


def workspace(entity: str, project: str) -> Any:
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as spaces
    except ImportError:
        raise SemaeError("The dashboard needs semae's dashboard extra: pip install '.[dashboard]'.") from None

    from semae.experiments.wandb_logger import sortable

    bars: Any = [panels.BarPlot(title=metric, metrics=[metric]) for metric in RESULTS]
    sections = [spaces.Section(name="Results", panels=bars, is_open=True)]
    for title, metrics in CURVES.items():
        lines: Any = [
            panels.LinePlot(title=metric, x="epoch", y=[sortable(f"train/{metric}")]) for metric in metrics
        ]
        sections.append(spaces.Section(name=title, panels=lines, is_open=True))
    grouping = spaces.RunsetSettings(groupby=[spaces.Metric("Group"), spaces.Config("variant")])
    return spaces.Workspace(
        entity=entity, project=project, name="semae", sections=sections, runset_settings=grouping
    )


def publish(entity: str, project: str) -> str:
    import wandb

    try:
        return workspace(entity, project).save().url
    except wandb.Error as error:
        raise SemaeError(f"W&B refused the dashboard: {error}") from None
