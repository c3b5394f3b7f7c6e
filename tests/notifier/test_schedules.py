from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.errors import BadRecord
from newsprism.rendering.alerts.delivery import describe_schedule
from newsprism.usecases.schedules import Schedule


def list_next_times(schedule, start, count):
    times = [datetime.fromisoformat(start)]
    for _ in range(count):
        times.append(schedule.get_next_time(times[-1]))
    return [f"{time:%a %d %H:%M}" for time in times[1:]]


def test_local_time_is_kept_across_dst_transition():
    weekdays = Schedule(("7:00",), ("mon-fri",), "Europe/Paris")
    assert describe_schedule(weekdays) == "Monday to Friday at 07:00, Europe/Paris"
    assert list_next_times(weekdays, "2027-03-25T12:00Z", 2) == ["Fri 26 06:00", "Mon 29 05:00"]


def test_skipped_or_repeated_time_occurs_once():
    night = Schedule(("02:30",), timezone="Europe/Paris")
    assert list_next_times(night, "2027-03-27T12:00Z", 2) == ["Sun 28 01:30", "Mon 29 00:30"]
    assert list_next_times(night, "2027-10-30T12:00Z", 2) == ["Sun 31 00:30", "Mon 01 01:30"]


def test_days_are_local_and_ranges_wrap():
    schedule = Schedule(("17:30, 08:00",), ("Saturday-mon",), "Pacific/Auckland")
    assert describe_schedule(schedule).startswith("Monday, Saturday and Sunday at 08:00 and 17:30")
    assert list_next_times(schedule, "2027-01-05T00:00Z", 2) == ["Fri 08 19:00", "Sat 09 04:30"]


@pytest.mark.parametrize(
    "invalid",
    [{"times": ("25:00",)}, {"times": ()}, {"days": ("someday",)}, {"timezone": "../Paris"}],
)
def test_invalid_schedule_is_rejected(invalid):
    with pytest.raises(BadRecord):
        Schedule(**invalid)


@settings(max_examples=50, derandomize=True)
@given(st.integers(1_700_000_000, 1_900_000_000), st.timezone_keys(), st.times())
def test_next_time_skips_no_scheduled_time(seconds, zone, time):
    schedule, start = (
        Schedule((f"{time:%H:%M}",), ("wed",), zone),
        datetime.fromtimestamp(seconds, UTC),
    )
    next_time = schedule.get_next_time(start)
    assert schedule.get_previous_time(next_time) <= start < next_time
