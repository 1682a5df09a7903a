"""The docs against the product. test_installed.py runs their examples."""

import re
import shlex
from pathlib import Path

import pytest

import semae
import semae.lightning
from examples import PAGES, blocks
from helpers import ROOT
from helpers import semae as command
from semae.cli.main import parser
from semae.core.config import option, options, settings_of

COMMANDS = [
    arguments
    for page in PAGES
    for language, code in blocks(page)
    for line in code.splitlines() * (language == "console")
    if (arguments := line.partition("semae ")[2])
]


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_that_needs_outside_things_is_well_formed(line, capsys):
    name, *arguments = shlex.split(line, comments=True)
    if name != "train":
        assert parser().parse_args([name, *arguments]).command == name
        return
    Path("adbench").mkdir()
    Path("adbench/one.npz").touch()
    first_jobs = [one if "[" in one else one.partition(",")[0] for one in arguments if one != "-m"]
    command("train", *first_jobs, "--cfg", "job")
    assert "_target_" in capsys.readouterr().out


def test_the_reference_has_every_public_name_and_key():
    written = set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text()))
    wanted = {*semae.__all__, *semae.lightning.__all__, *option("trainer", "default")}
    for group in ("model", "data", "regularizer"):
        wanted |= {key for name in options(group) for key in [name, *settings_of(option(group, name))]}
    wanted |= set(re.findall(r"^\w+(?=:)", (ROOT / "conf/config.yaml").read_text(), re.MULTILINE))
    assert wanted - written == {"defaults", "hydra", "_target_"}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_within_the_docs_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
