import pytest

from monitor.common.interval import Interval
from tests.support.site import FakeClock


def test_a_new_interval_is_due_once_and_then_after_its_length():
    clock = FakeClock()
    interval, answers = Interval(3, clock), []
    for _ in range(7):
        answers.append(interval.restart_if_due())
        clock.now += 1
    assert answers == [True, False, False, True, False, False, True]


@pytest.mark.parametrize(("moved", "remaining"), [(0, 10), (4, 6), (10, 0), (9e9, 0), (-3600, 0)])
def test_no_move_of_the_clock_makes_the_wait_longer(moved, remaining):
    clock = FakeClock()
    interval = Interval.started(10, clock)
    clock.now += moved
    assert (interval.remaining, interval.is_due) == (remaining, remaining == 0)


def test_it_can_be_given_a_new_length_and_be_made_due():
    interval = Interval.started(1, FakeClock())
    interval.restart(60)
    assert interval.remaining == 60
    interval.expire()
    assert interval.is_due
