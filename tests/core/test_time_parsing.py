from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from newsprism.core.time_parsing import parse_iso_date, parse_iso_time
from newsprism.errors import InvalidInput

PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    "value",
    ["2027-01-02", "2027-01-02T00:00", "2027-01-01T18:00-05:00", date(2027, 1, 2)],
)
def test_time_is_converted_to_utc_with_default_zone(value):
    parsed = parse_iso_time(value, "since", PARIS)
    assert parsed.isoformat() == "2027-01-01T23:00:00+00:00"
    assert parse_iso_time(parsed, "since", PARIS) == datetime(2027, 1, 2, tzinfo=PARIS)


@pytest.mark.parametrize("value", ["", "yesterday", "2027-02-30", "0001-01-01T00:00+05:00"])
def test_invalid_value_error_names_parameter(value):
    with pytest.raises(InvalidInput, match=r"^since must be like"):
        parse_iso_time(value, "since", PARIS)
    with pytest.raises(InvalidInput, match=r"^to must be like"):
        parse_iso_date(value, "to")


def test_year_outside_range_is_rejected():
    years = range(1000, 9000)
    assert parse_iso_date("8999-12-31", "to", years) == date(8999, 12, 31)
    with pytest.raises(InvalidInput):
        parse_iso_date("9000-01-01", "to", years)
    with pytest.raises(InvalidInput):
        parse_iso_time("9000-01-01", "since", PARIS, years)
