"""The recent past of an endless stream, in constant memory."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

_Scalar = TypeVar("_Scalar", bound=np.generic)


class RingBuffer(Generic[_Scalar]):
    """Numbered rows in one contiguous array. It holds the rows last added and at least `keep` before them.

    The rows before number `start` are zero.
    """

    def __init__(
        self, dtype: type[_Scalar] | np.dtype[_Scalar], shape: tuple[int, ...], keep: int, start: int = 0
    ) -> None:
        self._rows: NDArray[_Scalar] = np.zeros((keep, *shape), dtype)
        self._keep = keep
        self._first = start - keep
        self.end = start

    def grow(self, count: int) -> NDArray[_Scalar]:
        """Add rows, for the caller to fill."""
        used = self.end - self._first
        if used + count > len(self._rows):
            kept = self._rows[used - self._keep : used]
            wanted = self._keep + self._keep // 4 + count
            if not wanted <= len(self._rows) <= wanted + self._keep // 4:
                self._rows = np.empty((wanted, *kept.shape[1:]), kept.dtype)
            self._rows[: self._keep] = kept
            self._first, used = self.end - self._keep, self._keep
        self.end += count
        return self._rows[used : used + count]

    def read(self, first: int, end: int) -> NDArray[_Scalar]:
        """A view, valid until the ring buffer grows."""
        if not self._first <= first <= end <= self.end:
            raise IndexError(f"rows {first} to {end} are not among {self._first} to {self.end}")
        return self._rows[first - self._first : end - self._first]
