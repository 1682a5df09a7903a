"""Paths and names on the command line, kept as the text that the shell handed over."""

import glob
import os
import re

from hydra.core.override_parser.types import Quote, QuotedString

from semae.core.errors import SemaeError

TEXT_KEY = re.compile(
    r"\+*(out|.*[._](\w*path|dir|folder|mirror|filename)|data\.(label|id|group|split|sheet)|logger\.(name|project|entity|group))"
)
PLAIN = re.compile(r"(?!(true|false|nan|inf)$)([a-z_/]|\.+/)[a-z0-9_./-]*", re.IGNORECASE | re.ASCII)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
SWEEP_FUNCTION = r"(choice|range|sort|shuffle)\(.*\)"
# What is already in Hydra's syntax: quotes, a sweep function, or a backslash before a special character.
HYDRAS = re.compile(rf"{QUOTED}|{SWEEP_FUNCTION}|.*\\[ ,:=()\[\]{{}}].*")
# Commas sweep, except inside quotes, after a backslash, or in an interpolation.
ITEM = re.compile(rf"(?:{QUOTED})(?=,|$)|(?:\$\{{[^}}]*\}}|\\,|[^,])+")
FOREIGN_WORD = re.compile(rf"{QUOTED}|(?<=[\[,:])\s*([^\[\]{{}},:]*[^\x00-\x7f][^\[\]{{}},:]*)(?=[\],}}])")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def exists(text: str) -> bool:
    return os.path.lexists(os.path.expanduser(text))  # noqa: PTH111  (Path would raise for too long a name)


def as_text(text: str) -> str:
    if PLAIN.fullmatch(text) or not text:
        return text
    if exists(text):
        return quoted(re.sub(r"(\\*)\$\{", r"\1\1\\${", text))
    return text if HYDRAS.fullmatch(text) else quoted(text)


def matching(path: str) -> list[str]:
    """A star stands for each file that fits, unless a file has that very name."""
    if "*" not in path or exists(path) or "${" in path or HYDRAS.fullmatch(path):
        return [path]
    pattern = "*".join(map(glob.escape, os.path.expanduser(path).split("*")))  # noqa: PTH111
    if not (found := sorted(glob.glob(pattern))):  # noqa: PTH207
        raise SemaeError(f"No file fits {path}.")
    return found


def protected(argument: str, is_multirun: bool) -> str:
    """Hydra would stop at an accent, a bracket or an apostrophe, and read `2024_01` as a number."""
    key, has_value, value = argument.partition("=")
    if not has_value or key.startswith(("-", "~")):
        return argument
    if not TEXT_KEY.fullmatch(key) and value.isascii():
        return argument
    if not TEXT_KEY.fullmatch(key) and value.startswith(("[", "{")):
        value = FOREIGN_WORD.sub(lambda word: quoted(word[1].strip()) if word[1] else word[0], value)
        return f"{key}={value}"
    if key == "out" and value.lower() == "null":  # elsewhere that means no value
        return f"out={quoted(value)}"
    items = ITEM.findall(value)
    is_one = exists(value) and not all(map(exists, items))
    if not is_multirun or is_one or re.fullmatch(SWEEP_FUNCTION, value):
        items = [value]
    if is_multirun and key == "data.path":
        items = [path for item in items for path in matching(item)]
    return f"{key}={','.join(map(as_text, items))}"
