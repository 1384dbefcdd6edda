"""The trial: a run's first draws show whether its kernel sends too many to the slow retry."""

from rlx_mc.solver.engine import Draws

FEW_FAILURES = 8
_FAILING_SHARE = 0.001


class TrialFailedError(Exception):
    """Too many of the trial's draws needed a retry."""


class Trial:
    """Counts the failures among the first `draws`. Its verdict does not depend on the chunks' size or order."""

    def __init__(self, corners: int, draws: int) -> None:
        self.draws = draws
        self._failed: list[set[int]] = [set() for _ in range(corners)]

    def note(self, corner: int, failed: Draws) -> None:
        """Records the `failed` draws at a corner, and raises `TrialFailedError` if they are too many."""
        self._failed[corner].update(failed[failed < self.draws].tolist())
        if len(self._failed[corner]) > max(_FAILING_SHARE * self.draws, FEW_FAILURES):
            raise TrialFailedError
