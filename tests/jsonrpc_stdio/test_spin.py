import os
import select
from itertools import count, pairwise

import pytest

from jsonrpc_stdio import spin
from jsonrpc_stdio.spin import MAX_REST_TURNS, Spinner


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Each reading is a tenth of a spin later than the last."""
    monkeypatch.setattr(spin, "perf_counter", count(0, spin.SPIN_SECONDS / 10).__next__)


def turns_that_poll(spinner, turns, polls_in_vain):
    """The turns in which the spinner polls, if input comes after so many polls."""
    polled = []
    for turn in range(turns):
        polls = count()
        spinner.spin(lambda _, polls=polls: next(polls) >= polls_in_vain)
        if next(polls):
            polled.append(turn)
    return polled


def test_it_tells_whether_a_pipe_has_input():
    reading, writing = os.pipe()
    (poll := select.poll()).register(reading, select.POLLIN)
    assert not Spinner().spin(poll.poll)
    os.write(writing, b"x")
    assert Spinner().spin(poll.poll)
    os.close(reading)
    os.close(writing)


def test_it_goes_on_spinning_while_input_comes_in_time():
    assert turns_that_poll(Spinner(), 50, polls_in_vain=5) == list(range(50))


def test_it_hardly_ever_spins_for_a_slow_peer_and_notices_when_that_is_quick_again():
    spinner = Spinner()
    rests = [later - turn - 1 for turn, later in pairwise(turns_that_poll(spinner, 4000, polls_in_vain=100))]
    assert rests == [1, 3, 7, 15, 31, 63, 127, 255, 511, MAX_REST_TURNS, MAX_REST_TURNS]
    turns_that_poll(spinner, MAX_REST_TURNS, polls_in_vain=5)
    assert len(turns_that_poll(spinner, 50, polls_in_vain=5)) == 50


def test_input_that_is_there_already_does_not_shorten_the_rests():
    spinner, spun = Spinner(), 0
    for _ in range(1000):
        spun += len(turns_that_poll(spinner, 1, polls_in_vain=100))
        turns_that_poll(spinner, 20, polls_in_vain=0)
    assert spun < 50
