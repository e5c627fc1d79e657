"""Waits for input without going to sleep, for as long as that pays.

To wake a process on another core takes longer than a quick call does. So where messages follow one another at once,
polling for the next is quicker, and takes no more of the processors' time.
"""

from __future__ import annotations

from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SPIN_SECONDS = 60e-6
MAX_REST_TURNS = 1000


class Spinner:
    """Spins before each wait for input. Each time that this is in vain, it rests for twice as many turns."""

    def __init__(self) -> None:
        self._rest = self._turns_left = 0

    def spin(self, poll: Callable[[int], object]) -> bool:
        """Says whether input has come, as `poll(0)` tells it. If not, the caller waits for it as usual."""
        if self._turns_left > 0:
            self._turns_left -= 1
            return False
        if poll(0):  # which does not show that spinning pays: on a single core, the other side has just had its turn
            return True
        deadline = perf_counter() + SPIN_SECONDS
        while not poll(0):
            if perf_counter() > deadline:
                self._rest = self._turns_left = min(2 * self._rest + 1, MAX_REST_TURNS)
                return False
        self._rest //= 2
        return True
