"""How far the evidence carries a play, in one direction of time."""


class Reach:
    """Takes one step's gain after another.

    The play extends when the gains since its edge add up to more than nothing, or when a fresh run of gains adds up
    to `regained`, however deep the trough before it.
    """

    def __init__(self, regained: float) -> None:
        self._regained = regained
        self._since_edge = self._run = 0.0
        self._steps = self._run_steps = 0
        self.evidence = 0.0

    def take(self, gain: float) -> int | None:
        """If the play extends through this step, the number of steps just past its old edge that it skipped."""
        self._steps += 1
        self._since_edge += gain
        self._run, self._run_steps = (self._run + gain, self._run_steps + 1) if self._run + gain > 0 else (0.0, 0)
        gained = max(self._since_edge, self._run - self._regained)
        if gained <= 0:
            return None
        skipped = self._steps - self._run_steps
        self.evidence += gained
        self._since_edge = self._run = 0.0
        self._steps = self._run_steps = 0
        return skipped
