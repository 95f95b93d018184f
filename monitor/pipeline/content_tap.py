"""Labelling the audio that a recogniser hears, from the spectrum that it has computed anyway."""

from collections.abc import Callable, Iterable

import numpy as np

from monitor.base.samples import RATE_HZ
from monitor.content.labeller import Labeller
from monitor.content.model import content_model
from monitor.content.texture import Texture, TextureMeter
from monitor.recognition.fingerprint.block import Block, Blocks
from store.journal.records import Stretch


class ContentTap:
    """Of one unbroken stretch of one stream. `also` is shown each block's texture too."""

    def __init__(self, also: Callable[[Texture], None] = lambda texture: None) -> None:
        self._meter, self._labeller, self._also = TextureMeter(), Labeller(content_model()), also
        self._decided: list[Stretch] = []

    def hear(self, block: Block) -> None:
        texture = self._meter.feed(block)
        self._decided += self._labeller.feed(texture)
        self._also(texture)

    def finish(self, end_s: float) -> None:
        """The audio ended after this many seconds, so the rest of it is decided now."""
        self._decided += self._labeller.finish(end_s)

    def take(self, instant_of: Callable[[float], float]) -> tuple[Stretch, ...]:
        """What was decided since the last call. `instant_of` gives the time of a second of the audio."""
        decided, self._decided = self._decided, []
        return placed(decided, instant_of)


def placed(stretches: Iterable[Stretch], instant_of: Callable[[float], float]) -> tuple[Stretch, ...]:
    return tuple(Stretch(instant_of(each.start), instant_of(each.end), each.content) for each in stretches)


def warm_up_labelling() -> None:
    """Compile or load the kernels, so that no stream waits for one."""
    tap = ContentTap()
    for block in Blocks().feed(np.zeros(2 * RATE_HZ, np.float32)):
        tap.hear(block)
    tap.finish(1)
