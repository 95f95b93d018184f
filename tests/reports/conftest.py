from dataclasses import replace
from types import SimpleNamespace

import pytest

from store.index import Index
from store.journal import Journal
from tests.support.cli import airtally
from tests.support.index import SCHEMES, addition


@pytest.fixture
def site(tmp_path):
    """A data folder with a journal, a way to catalogue references without audio, and a way to report."""

    def catalogue(*references):
        with Index(tmp_path).writer() as writer:
            if not Index(tmp_path).snapshot().models:
                writer.set_methods(SCHEMES)
            writer.change(add=[replace(addition(reference.id), reference=reference) for reference in references])
        return Index(tmp_path).snapshot().next_number

    def report(kind, *options, format="jsonl"):
        return airtally("report", kind, "--data", tmp_path, "--format", format, *options)

    def reconcile(schedule, *options, **more):
        (tmp_path / "orders.csv").write_text(schedule, "utf-8")
        return report("reconcile", "--schedule", tmp_path / "orders.csv", *options, **more)

    with Journal(tmp_path) as journal:
        yield SimpleNamespace(data=tmp_path, journal=journal, catalogue=catalogue, report=report, reconcile=reconcile)
