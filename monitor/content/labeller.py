"""From a stream's texture to stretches of music, speech, both, silence and other sounds. No I/O and no clock."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from monitor.content.features import SIDE_TICKS, STEP_S, STEP_TICKS, features
from monitor.content.model import ContentModel
from monitor.content.texture import HIGHEST, WHOLE, Texture
from monitor.kernels.jit import kernel
from store.journal.records import CONTENTS, Stretch

SILENT_DB = -55.0
"""A step is silent if none of its frames is louder. It is the default level of dead air too."""

_BATCH_STEPS = 32  # The model runs every 24 s, since a call costs as much as many steps.
_BATCH_TICKS = _BATCH_STEPS * STEP_TICKS
_UNDECIDED_STEPS = 10  # What follows can still change the labels of so many.
_SUREST_NATS = 4.0  # Neighbouring steps share their evidence, so no single one may count for much.
_SWITCH_NATS = 8.0  # The price of a change of label. A pause must last about three seconds to be silence.
_SILENCE = CONTENTS.index("silence")
_HOLDS = np.array([[name in (part, "both") for name in CONTENTS] for part in ("music", "speech")], np.float32)


class Labeller:
    """One unbroken stretch of one stream. Its times are seconds of audio, and do not depend on the chunking."""

    def __init__(self, model: ContentModel) -> None:
        self.model = model
        self._texture: list[Texture] = []
        self._ticks = 0
        self._scores = np.empty((0, len(CONTENTS)), np.float32)
        self._decided = 0
        self._label = -1

    def feed(self, texture: Texture) -> list[Stretch]:
        """The stretches that are now decided. The next may go on with the same label."""
        self._texture.append(texture)
        self._ticks += len(texture)
        stretches = []
        while self._ticks >= _BATCH_TICKS + SIDE_TICKS:
            held = self._held()
            self._texture, self._ticks = [held[_BATCH_TICKS:].copy()], self._ticks - _BATCH_TICKS
            stretches += self._decide(held[: _BATCH_TICKS + 2 * SIDE_TICKS], _UNDECIDED_STEPS)
        return stretches

    def finish(self, end_s: float) -> list[Stretch]:
        """The audio ended at `end_s`. Any texture after that is of the silence with which it was flushed."""
        due_s = end_s - (self._decided + len(self._scores)) * STEP_S
        ticks = min(self._ticks, max(1, round(due_s / STEP_S * STEP_TICKS)))
        if not ticks:
            return []
        after = ((0, SIDE_TICKS + -ticks % STEP_TICKS), (0, 0), (0, 0))
        *stretches, last = self._decide(np.pad(self._held()[: SIDE_TICKS + ticks], after, "symmetric"), 0)
        return [each for each in (*stretches, Stretch(last.start, end_s, last.content)) if each.start < end_s]

    def _held(self) -> Texture:
        """The ticks that are not scored yet, after the `SIDE_TICKS` before them. The first ones are mirrored."""
        held = np.concatenate(self._texture)
        return held if len(held) > self._ticks else np.pad(held, ((SIDE_TICKS, 0), (0, 0), (0, 0)), "symmetric")

    def _decide(self, texture: Texture, undecided: int) -> list[Stretch]:
        scores = np.concatenate([self._scores, self._scored(texture)])
        labels = _best_path(scores, self._label)[: len(scores) - undecided].tolist()
        self._scores, self._label = scores[len(labels) :], labels[-1]
        stretches = []
        for label, steps in groupby(labels):
            start, self._decided = self._decided, self._decided + len(list(steps))
            stretches.append(Stretch(start * STEP_S, self._decided * STEP_S, CONTENTS[label]))
        return stretches

    def _scored(self, texture: Texture) -> NDArray[np.float32]:
        """Shape (steps, `CONTENTS`): log likelihoods, up to a constant for each step."""
        odds = self.model.log_odds(features(texture)).clip(-_SUREST_NATS, _SUREST_NATS)
        scores: NDArray[np.float32] = odds @ _HOLDS
        silent = is_silent(texture)
        scores[silent] = 0
        scores[:, _SILENCE] = np.where(silent, _SUREST_NATS, -3 * _SUREST_NATS)
        return scores


def is_silent(texture: Texture) -> NDArray[np.bool_]:
    """For each of the steps that `features` finds in this texture."""
    peaks_db = texture[SIDE_TICKS:-SIDE_TICKS, HIGHEST, WHOLE]
    silent: NDArray[np.bool_] = peaks_db[: len(peaks_db) // STEP_TICKS * STEP_TICKS].reshape(-1, STEP_TICKS) < SILENT_DB
    return np.asarray(silent.all(axis=1))


@kernel
def _best_path(scores: NDArray[np.float32], before: int) -> NDArray[np.int64]:
    """Viterbi's algorithm. `before` is the label of the step before the first, or -1."""
    steps, labels = scores.shape
    best, came_from = np.zeros(labels), np.empty((steps, labels), np.int64)
    if before >= 0:
        best[before] = _SWITCH_NATS
    for step in range(steps):
        leader = best.argmax()
        switched = best[leader] - _SWITCH_NATS
        for label in range(labels):
            came_from[step, label] = label if best[label] >= switched else leader
            best[label] = max(best[label], switched) + scores[step, label]
    path, label = np.empty(steps, np.int64), int(best.argmax())
    for step in range(steps - 1, -1, -1):
        path[step], label = label, came_from[step, label]
    return path
