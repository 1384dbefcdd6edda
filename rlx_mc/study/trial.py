"""Retries are slow. So the first draws of a run are a trial of its kernel, which few of them may fail."""

from rlx_mc.study.engine import Draws

FEW_FAILURES = 8
_FAILING_SHARE = 0.001


class TrialFailedError(Exception):
    pass


class Trial:
    """Which draws it covers, and so its verdict, does not depend on the chunks that they come in or on their order."""

    def __init__(self, corners: int, draws: int) -> None:
        self.draws = draws
        self._failed: list[set[int]] = [set() for _ in range(corners)]

    def note(self, corner: int, failed: Draws) -> None:
        self._failed[corner].update(failed[failed < self.draws].tolist())
        if len(self._failed[corner]) > max(_FAILING_SHARE * self.draws, FEW_FAILURES):
            raise TrialFailedError
