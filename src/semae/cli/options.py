"""The options that say how to read an input, as flags."""

from argparse import ArgumentParser, Namespace
from typing import Any

ROLES = ("label", "group", "split")
SEVERAL: dict[str, Any] = {"action": "append", "default": []}


def reading_flags() -> ArgumentParser:
    flags = ArgumentParser(add_help=False)
    flags.add_argument("--id", help="the array or column that identifies rows")
    flags.add_argument("--samples", choices=["rows", "columns"], help="which way samples run in a matrix")
    flags.add_argument("--sheet", help="the sheet of a workbook that has several")
    flags.add_argument("--ignore", metavar="NAME", help="an array or column to leave out", **SEVERAL)
    flags.add_argument(
        "--types", metavar="COLUMN=TYPE", help="such as title=text or day=%%d/%%m/%%Y", **SEVERAL
    )
    flags.add_argument(
        "--encoders", metavar="NAME=MODEL", help="a modality's or kind's encoder, or a preset", **SEVERAL
    )
    return flags


def role_flags() -> ArgumentParser:
    """For a command that reads without a model."""
    flags = ArgumentParser(add_help=False, parents=[reading_flags()])
    for role in ROLES:
        flags.add_argument(f"--{role}", help=f"the column that holds the {role}")
    flags.add_argument("--modalities", nargs="+", metavar="NAME")
    return flags


def reading_options(flags: Namespace) -> dict[str, Any]:
    names = ("id", "samples", "sheet", "ignore", *ROLES, "modalities")
    options = {name: getattr(flags, name) for name in names if name in flags}
    types = {name: kind for name, _, kind in (one.rpartition("=") for one in flags.types)}
    encoders = dict(one.split("=", 1) if "=" in one else ("preset", one) for one in flags.encoders)
    return options | {"types": types, "encoders": encoders}
