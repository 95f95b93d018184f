"""The file that holds a trained model: an .npz of plain arrays, with a record in JSON of how they were made."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from monitor.recognition.fingerprint.method import Model
from store.errors import AirtallyError

FORMAT_VERSION = 1
DECISION = "decision"
"""What a decision model's file gives as its method. It is no method of fingerprinting."""
_HEADER = "header"
_LARGEST_BYTES = 64 << 20
_TOO_LARGE = f"a model may hold at most {_LARGEST_BYTES >> 20} MB"
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, RuntimeError, TypeError, ValueError)

_Scalar = TypeVar("_Scalar", bound=np.generic)


@dataclass(frozen=True, slots=True)
class ModelFile:
    method: str
    tables: Model
    record: dict[str, Any]
    """How the tables were made: the audio, the seed and the trainer's settings."""

    def to_bytes(self) -> bytes:
        """The same model always gives the same bytes."""
        header = json.dumps({"format": FORMAT_VERSION, "method": self.method, "record": self.record})
        content = io.BytesIO()
        np.savez_compressed(content, allow_pickle=False, **{_HEADER: np.array(header), **self.tables})
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _LARGEST_BYTES:
                    raise AirtallyError(_TOO_LARGE)
            tables = dict(np.load(io.BytesIO(content), allow_pickle=False))
            header = json.loads(str(tables.pop(_HEADER)))
            if header["format"] != FORMAT_VERSION:
                raise AirtallyError(f"the model has format {header['format']}, which needs a later airtally")
            return cls(str(header["method"]), tables, header["record"])
        except _UNREADABLE as error:
            raise AirtallyError("not a model file written by `airtally train`") from error

    @staticmethod
    def read_content(path: Path) -> bytes:
        if path.stat().st_size > _LARGEST_BYTES:
            raise AirtallyError(_TOO_LARGE)
        return path.read_bytes()


def table(model: Model, name: str, dtype: type[_Scalar], shape: tuple[int, ...]) -> NDArray[_Scalar]:
    """One of a model's tables, checked, since kernels trust what they are given."""
    values = np.asarray(model[name])
    if values.shape != shape or not np.can_cast(values.dtype, dtype, "same_kind") or not np.isfinite(values).all():
        raise ValueError(f"its table {name!r} is not an array of finite {dtype.__name__} with shape {shape}")
    return np.ascontiguousarray(values, dtype)
