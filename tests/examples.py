"""The code blocks of the docs. Those marked `console` need a paper's data, a cluster or an account."""

import re

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL)


def runnable(page):
    return [(language, code) for language, code in blocks(page) if language in ("python", "sh", "yaml")]
