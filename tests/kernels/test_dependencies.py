import importlib.util
import sys
from pathlib import Path

import pytest

from monitor.kernels import dependencies

SOURCES = {
    "monitor/scaled.py": "from monitor.kernels.jit import kernel\nfrom monitor.units import GAIN\n"
    "@kernel\ndef scaled(x):\n    return GAIN * x\n",
    "monitor/units.py": "def _gain():\n    from store import tuning\n    return tuning.GAIN\nGAIN = _gain()\n",
    "store/tuning.py": "GAIN = 2\n",
    "monitor/unrelated.py": "",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Writes a small project, and gives a function that imports its kernel as a new process would."""
    for name, source in SOURCES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def start():
        dependencies.source_digest.cache_clear()
        for name in ("store.tuning", "monitor.units", "monitor.scaled"):
            spec = importlib.util.spec_from_file_location(name, tmp_path / f"{name.replace('.', '/')}.py")
            module = importlib.util.module_from_spec(spec)
            monkeypatch.setitem(sys.modules, name, module)
            spec.loader.exec_module(module)
        return module.scaled

    return start


def test_a_change_two_imports_away_reaches_the_kernel_and_the_stale_code_is_deleted(start, tmp_path):
    assert start()(1) == 2
    (tmp_path / "store/tuning.py").write_text("GAIN = 3\n")
    kernel = start()
    assert kernel(1) == 3
    assert len(list(Path(kernel.stats.cache_path).glob("*.nbc"))) == 1


def test_a_change_to_a_file_that_the_kernel_cannot_reach_compiles_nothing(start, tmp_path):
    start()(1)
    (tmp_path / "monitor/unrelated.py").write_text("GAIN = 3\n")
    kernel = start()
    assert kernel(1) == 2
    assert kernel.stats.cache_hits and not kernel.stats.cache_misses
