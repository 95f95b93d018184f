"""How far the evidence carries a play, in one direction of time."""

_TOLL_SHARE = 0.6
_ADAPTING = 0.4


class Reach:
    """Takes one step's gain after another.

    The play extends when the gains since its edge add up to more than nothing, or when a fresh run of gains adds up
    to `regained`, however deep the trough before it. While the usual gain is above `strong`, each step pays a toll, so
    that a chance likeness in the next item does not stretch a play that is heard well.
    """

    def __init__(self, regained: float, strong: float = float("inf")) -> None:
        self._regained, self._strong = regained, strong
        self._since_edge = self._run = self._usual = self._toll = 0.0
        self._steps = self._run_steps = 0
        self.evidence = 0.0

    def take(self, gain: float) -> int | None:
        """If the play extends through this step, the number of steps just past its old edge that it skipped."""
        net = gain - self._toll
        self._steps += 1
        self._since_edge += net
        self._run, self._run_steps = (self._run + net, self._run_steps + 1) if self._run + net > 0 else (0.0, 0)
        gained = max(self._since_edge, self._run - self._regained)
        if gained <= 0:
            return None
        skipped = self._steps - self._run_steps
        self.evidence += gained + self._toll * self._run_steps
        self._usual += (1 - (1 - _ADAPTING) ** self._steps) * (
            self._since_edge / self._steps + self._toll - self._usual
        )
        self._toll = _TOLL_SHARE * max(0.0, self._usual - self._strong)
        self._since_edge = self._run = 0.0
        self._steps = self._run_steps = 0
        return skipped
