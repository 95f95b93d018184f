import io
import json
import os

import numpy as np
import pytest

from monitor.recognition.fingerprint.model_file import ModelFile
from monitor.recognition.fingerprint.registry import METHODS, load_method, read_model, shipped_model
from store.errors import AirtallyError, UsageError


def npz(**arrays):
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def altered(name, **tables):
    model = ModelFile.from_bytes(shipped_model(name))
    return ModelFile(name, {k: v for k, v in (model.tables | tables).items() if v is not None}, {}).to_bytes()


@pytest.mark.parametrize("name", METHODS)
def test_each_method_loads_with_its_shipped_model(name):
    assert load_method(name, shipped_model(name)).name == name


def test_a_model_file_keeps_its_tables_and_record():
    read = ModelFile.from_bytes(ModelFile("edf", {"a": np.eye(2, dtype=np.float32)}, {"seed": 7}).to_bytes())
    assert (read.method, read.record, read.tables["a"].tolist()) == ("edf", {"seed": 7}, [[1, 0], [0, 1]])


def test_an_unknown_method_lists_the_known_ones():
    with pytest.raises(UsageError, match=r"no method 'eddf': choose from .*edf, ceps"):
        shipped_model("eddf")


def test_a_model_serves_only_its_own_method():
    with pytest.raises(AirtallyError, match="for the method ce-edf, not for boosted"):
        load_method("boosted", shipped_model("ce-edf"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "not a model file"),
        (lambda: b"some text", "not a model file"),
        (lambda: shipped_model("ce-edf")[:300], "not a model file"),
        (lambda: npz(a=np.zeros(3)), "not a model file"),
        (lambda: npz(header=json.dumps({"format": 2})), "needs a later airtally"),
        (lambda: npz(a=np.zeros(65 << 20, np.uint8)), "at most 64 MB"),
        (lambda: altered("ce-edf", relations=None), "lacks the table 'relations'"),
        (lambda: altered("ce-edf", relations=np.full((16, 2), 15)), "a band that does not exist"),
        (lambda: altered("ce-edf", band_weights=np.full(15, np.nan)), "'band_weights' is not an array of finite"),
        (lambda: altered("boosted", masks=np.zeros((8, 12, 16))), r"shape \(8, 10, 16\)"),
        (lambda: altered("boosted", thresholds=np.zeros((8, 3))), "do not rise"),
    ],
)
def test_a_bad_model_file_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "own.npz").write_bytes(content())
    with pytest.raises(AirtallyError, match=f"own.npz: .*{cause}"):
        read_model(tmp_path / "own.npz")


def test_a_pickle_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(AirtallyError, match="not a model file"):
        ModelFile.from_bytes(npz(header=np.array([MakesAFolder()])))
    assert not (tmp_path / "made").exists()
