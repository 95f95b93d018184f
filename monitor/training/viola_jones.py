"""The candidate filters of `boosted`, and the integral images that make each cost at most nine additions."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from monitor.recognition.fingerprint.centroids import IMAGE_BANDS, IMAGE_WINDOWS

# Signs of equal rectangles, with time down and frequency across.
_PATTERNS = ([[1]], [[1, -1]], [[1], [-1]], [[1, -1], [-1, 1]], [[-1, 1, -1]], [[-1], [1], [-1]])
_MOST_CORNERS = 9


def candidate_masks() -> NDArray[np.float32]:
    """Every pattern at every size and band. Shape (filters, 10, 16).

    All are centred in time: the same filter a window later would only repeat the next frame's output.
    """
    masks = []
    for pattern, length, width in product(_PATTERNS, range(1, IMAGE_WINDOWS + 1), range(1, IMAGE_BANDS + 1)):
        signs = np.kron(pattern, np.ones((length, width)))
        spare_windows, spare_bands = IMAGE_WINDOWS - signs.shape[0], IMAGE_BANDS - signs.shape[1]
        for band in range(spare_bands + 1 if spare_windows >= 0 else 0):
            masks.append(np.pad(signs, [(spare_windows // 2, (spare_windows + 1) // 2), (band, spare_bands - band)]))
    return np.array(masks, np.float32)


def integral_images(images: NDArray[np.float32]) -> NDArray[np.float32]:
    """Shape (160 corners, images): the sum of each image up to and including each pixel."""
    return np.ascontiguousarray(images.cumsum(axis=1).cumsum(axis=2).reshape(len(images), -1).T)


def corner_form(masks: NDArray[np.float32]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The corners of an integral image that each mask reads, and their factors. Unused factors are zero, and last."""
    factors = np.diff(np.diff(masks, axis=1, append=0), axis=2, append=0).reshape(len(masks), -1).astype(np.float32)
    corners = np.argsort(factors == 0, axis=1, kind="stable")[:, :_MOST_CORNERS]
    return np.ascontiguousarray(corners), np.take_along_axis(factors, corners, axis=1)
