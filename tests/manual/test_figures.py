"""The README and the performance page give the figures that were measured."""

import importlib
import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def page(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benches")
    return importlib.import_module("page")


@pytest.fixture
def rows(page):
    saved = json.loads((ROOT / "benches/figures.json").read_text())
    return {job: saved[job] for job in page.TARGETS}


def test_the_pages_are_written_from_the_saved_figures(page, rows):
    advice = "run benches/report.py --page-only"
    readme = (ROOT / "README.md").read_text("utf-8")
    assert page.with_figures(readme, rows) == readme, advice
    assert page.performance_page(rows) == (ROOT / "docs/performance.md").read_text("utf-8"), advice


def test_a_job_measured_elsewhere_names_its_machine(page, rows):
    rows["label-fashion"] |= {"machine": "Z80", "threads": 7, "seconds": 987}
    assert "Measured on Z80, 7 threads: `label`, Fashion." in page.performance_page(rows)
    assert "987" in page.with_figures((ROOT / "README.md").read_text("utf-8"), rows)
