"""The examples in the docstrings, the README and docs/ run, and the links work."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import suffuse
from sample_files import write_sample_files
from suffuse.cli import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHELL_BLOCK = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(suffuse.__path__, "suffuse.")
    if not module.name.endswith("__main__")
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_docstring_examples_give_what_they_show():
    outcomes = {name: doctest.testmod(importlib.import_module(name)) for name in MODULES}
    assert [name for name, outcome in outcomes.items() if outcome.failed] == []
    assert sum(outcome.attempted for outcome in outcomes.values()) > 0


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_python_blocks_run_in_order(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # The padding makes a traceback give the line of the page.
        padding = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(padding + block[1], str(page), "exec"), namespace)


def commands_of(page):
    """The arguments of each `suffuse` line in the page's shell blocks."""
    script = "".join(SHELL_BLOCK.findall(page.read_text("utf-8"))).replace("\\\n", "")
    lines = [shlex.split(line, comments=True) for line in script.splitlines()]
    return [words[1:] for words in lines if words[:1] == ["suffuse"]]


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda p: p.name)
def test_commands_succeed_on_sample_files(page, capfd):
    write_sample_files()
    for arguments in commands_of(page):
        assert "--scheduler" not in arguments, "such commands belong in tests/distributed"
        code, errors = main(arguments), capfd.readouterr().err
        assert code == 0, f"suffuse {shlex.join(arguments)}: {errors}"


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_to_files_and_headings():
    broken = []
    for page in [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]:
        for path, anchor in LINK.findall(page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_nothing_sends_the_user_to_an_index_for_suffuse():
    files = [*PAGES, *Path(suffuse.__file__).parent.rglob("*.py")]
    by_name = re.compile(r"pip install \W?suffuse")
    assert [file.name for file in files if by_name.search(file.read_text("utf-8"))] == []


def test_the_readme_lists_every_page():
    linked = {ROOT / path for path, _ in LINK.findall((ROOT / "README.md").read_text("utf-8"))}
    assert set(PAGES) - linked == {ROOT / "README.md", ROOT / "docs/index.md"}
