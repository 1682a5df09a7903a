"""The `semae` command. Each subcommand imports what it needs, so `--help` answers at once."""

import argparse
import io
import os
import sys
from importlib import import_module
from pathlib import Path

from semae.cli.options import reading_flags, role_flags
from semae.core.errors import SemaeError, describe
from semae.core.garbage_collection import collect_rarely, skip_last_collection
from semae.core.version import VERSION

MODULES = {"score": "commands", "export": "commands", "index": "search"}


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="semae", description="Novelty detection and cross-modal retrieval on multimodal features."
    )
    root.add_argument("--version", action="version", version=f"semae {VERSION}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("train", help="fit and test models; takes Hydra overrides (semae train --help)")

    report = commands.add_parser("report", help="tables, tests and figures from finished runs")
    report.add_argument("folder", type=Path)
    report.add_argument(
        "--average-over",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY",
        help="settings to pool over, besides seed and data.split_seed",
    )

    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("model", type=Path, help="a model file or a run folder")
    model.add_argument(
        "--import",
        dest="modules",
        action="append",
        default=[],
        metavar="MODULE",
        help="import the module that defines your own model class",
    )
    model.add_argument(
        "--allow-changed-code",
        action="store_true",
        help="use a model although its class now gives other results than when it was fitted",
    )
    tables = argparse.ArgumentParser(add_help=False, parents=[reading_flags()])
    tables.add_argument("-o", "--output", type=Path, help="write the CSV here instead of to standard output")

    score = commands.add_parser("score", parents=[model, tables], help="score rows with a saved detector")
    score.add_argument("data", type=Path, help="a file or folder")
    rates = score.add_mutually_exclusive_group()
    rates.add_argument("--false-alarm-rate", type=float, metavar="RATE", help="default: the model's own")
    rates.add_argument(
        "--false-discovery-rate", type=float, metavar="RATE", help="bound the share of false flags instead"
    )
    score.add_argument("--explain", action="store_true", help="add each term and each modality's share")

    audit = commands.add_parser("audit", parents=[role_flags()], help="find the wrong rows of a dataset")
    audit.add_argument("data", type=Path, help="a file or folder")
    audit.add_argument(
        "-o", "--output", type=Path, default="findings.csv", help="default: findings.csv, and findings.html"
    )
    audit.add_argument("--seed", type=int, default=0)

    search = commands.add_parser(
        "search", parents=[model, tables], help="rank a gallery with a saved retriever"
    )
    queries = search.add_mutually_exclusive_group(required=True)
    queries.add_argument("--queries", type=Path, help="a file or folder")
    queries.add_argument("--text", action="append", help="a query in words; may be repeated")
    queries.add_argument("--image", action="append", metavar="FILE", help="a picture as a query; likewise")
    search.add_argument("--gallery", type=Path, required=True, help="a file, a folder or an index")
    search.add_argument("--query-modality", metavar="NAME", help="needed if the file holds several")
    search.add_argument("--gallery-modality", metavar="NAME", help="needed if the file holds several")
    search.add_argument("-k", "--k", type=int, default=10, help="results per query (default: 10)")

    index = commands.add_parser("index", parents=[model, reading_flags()], help="embed a gallery for search")
    index.add_argument("gallery", type=Path, help="a file or folder")
    index.add_argument("-o", "--output", type=Path, required=True, help="such as gallery.index")
    index.add_argument(
        "--modality", "--gallery-modality", dest="gallery_modality", help="needed if the file holds several"
    )
    index.add_argument("--add", action="store_true", help="add to the index that is there")
    index.add_argument("--exact", action="store_true", help="search every item, however many there are")

    embed = commands.add_parser("embed", parents=[role_flags()], help="write the features of text and media")
    embed.add_argument("data", type=Path, help="a table, or a folder of media")
    embed.add_argument("-o", "--output", type=Path, required=True, help="a .npz file")
    embed.add_argument(
        "--shards",
        nargs="+",
        metavar=("N", "OVERRIDE"),
        help="run N jobs, with Hydra overrides such as hydra/launcher=slurm_gpu",
    )

    export = commands.add_parser("export", parents=[model], help="write a deep detector as ONNX")
    export.add_argument("output", type=Path)

    dashboard = commands.add_parser("dashboard", help="publish the W&B dashboard")
    dashboard.add_argument("entity")
    dashboard.add_argument("--project", default="semae")
    return root


def run(arguments: list[str]) -> None:
    if arguments[:1] == ["train"]:
        from semae.experiments.train import train

        train(arguments[1:])
        return
    options = parser().parse_args(arguments)
    from semae.experiments.console import lock_bars_locally

    lock_bars_locally()
    for module in getattr(options, "modules", []):
        sys.path.append(str(Path.cwd()))
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            raise SemaeError(f"Cannot import {module}: {error}.") from None
    if options.command == "report":
        from semae.report.page import write_report

        print(write_report(options.folder, options.average_over).text)
    elif options.command == "dashboard":
        from semae.experiments.dashboard import publish

        print(publish(options.entity, options.project))
    else:
        getattr(import_module(f"semae.cli.{MODULES.get(options.command, options.command)}"), options.command)(
            options
        )


def main(arguments: list[str] | None = None) -> None:
    try:
        run(sys.argv[1:] if arguments is None else arguments)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (SemaeError, OSError) as error:
        if os.environ.get("SEMAE_DEBUG"):
            raise
        print(f"error: {describe(error)}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


def command() -> None:
    """The console script."""
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        main()
    finally:
        skip_last_collection()
