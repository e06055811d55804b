import pandas as pd
import pytest

from rarecast import read_table
from rarecast.errors import DataError, QuestionError, SettingsError
from rarecast.tables.schema import Schema


def typed(cells, timezone=None, order="day-first"):
    schema = Schema({"at": "date"}, {"at": order}, timezone=timezone)
    return schema.impose(pd.DataFrame({"at": cells}))


@pytest.mark.parametrize("timezone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-01T09:00:00Z",
        "2024-02-01T10:00:00.000+01:00",
        "2024-02-01 14:30+0530",
        "2024-02-01 14:30 +530",
        "2024-02-01 04:00:00-05",
        "2024-02-01 08:30:00-00:30",
        "2024-02-01 09:00 UTC",
        "2024-02-01 11:00 GMT+2",
        "2024-02-01T10:00+01:00[Europe/Berlin]",
        "2024-02-01 10:00 Europe/Berlin",
        "01.02.2024 10:00 CET",
        "1/2/2024 4:00 AM EST",
        "Thu, 01 Feb 2024 10:00:00 +0100",
    ],
)
def test_a_time_with_its_own_zone_is_given_in_utc(cell, timezone):
    result = typed([cell, None], timezone)

    assert result.frame["at"].tolist() == [pd.Timestamp("2024-02-01 09:00"), pd.NaT]
    assert result.zoned == {"at"}


@pytest.mark.parametrize("zone", ["CST", "+99:00", "Mars/Olympus", "GMT+2 (Cairo time)"])
def test_a_zone_that_is_unknown_or_has_two_meanings_is_unreadable(zone):
    assert typed([f"2024-02-01 10:00 {zone}"]).unreadable["at"].tolist() == [1]


def test_times_without_a_zone_move_only_if_one_is_given():
    cells = ["2024-01-15 12:00", "2024-07-15 12:00"]

    assert typed(cells).frame["at"].dt.hour.tolist() == [12, 12]
    assert typed(cells, "Europe/Berlin").frame["at"].dt.hour.tolist() == [11, 10]
    assert not typed(cells, "Europe/Berlin").zoned


def test_stored_times_are_treated_as_written_ones():
    naive = pd.to_datetime(["2024-01-15 12:00"])
    aware = typed(naive.tz_localize("America/New_York"), "Europe/Berlin")

    assert typed(naive, "Europe/Berlin").frame["at"][0].hour == 11
    assert (aware.frame["at"][0].hour, aware.zoned) == (17, {"at"})


@pytest.mark.parametrize("timezone", ["Europe/Berlin", "Europe/Dublin", "Australia/Lord_Howe"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_year_of_ordered_readings_comes_back_through_both_clock_changes(timezone, direction):
    utc = pd.date_range("2024-01-01", "2025-01-01", freq="15min", tz="UTC")[::direction]

    read = typed(utc.tz_convert(timezone).tz_localize(None), timezone).frame["at"]

    assert (read == utc.tz_localize(None)).all()


@pytest.mark.parametrize(
    ("local", "utc"),
    [
        ("01:00 02:00 02:00 03:00", "23:00 00:00 01:00 02:00"),
        ("02:40 02:10 03:10 01:50 02:50 02:20", "00:40 01:10 02:10 23:50 00:50 01:20"),
        ("01:50 02:10 02:10 03:20", "23:50 00:10 00:10 02:20"),
        ("02:30", "00:30"),
        ("05:00 02:40 02:10 04:00 02:10", "04:00 00:40 00:10 03:00 00:10"),
    ],
    ids=["hourly", "two machines", "the same minute", "alone", "in no order"],
)
def test_the_repeated_hour_is_the_first_unless_the_order_tells(local, utc):
    read = typed([f"2024-10-27 {time}" for time in local.split()], "Europe/Berlin").frame["at"]

    assert read.dt.strftime("%H:%M").tolist() == utc.split()


def test_the_skipped_hour_moves_forward():
    read = typed(["2024-03-31 02:30"], "Europe/Berlin").frame["at"]

    assert read[0] == pd.Timestamp("2024-03-31 01:00")


@pytest.mark.parametrize("timezone", [None, "America/New_York", "Asia/Tokyo"])
def test_the_ends_of_the_calendar_are_dates(timezone):
    cells = ["9999-12-31", "31/12/9999 23:59:59", "31 Dec 9999", "0001-01-01", "01/01/0001"]

    assert typed(cells, timezone).frame["at"].dt.year.tolist() == [9999, 9999, 9999, 1, 1]


def test_times_with_and_without_offsets_need_a_zone(saved):
    path = saved("at\n2024-02-01 10:00+01:00\n2024-02-01 10:00\n")

    with pytest.raises(DataError, match=r"others without \(rows 2\).*--timezone"):
        read_table(path)
    assert read_table(path, timezone="Europe/Berlin")["at"].dt.hour.tolist() == [9, 9]


@pytest.mark.parametrize(
    "option",
    [{"timezone": "Europe/Berln"}, {"timezone": "../x"}, {"date_order": "dmy"}, {"decimal": ";"}],
)
def test_a_wrong_option_is_named(saved, option):
    with pytest.raises(SettingsError, match=next(iter(option))):
        read_table(saved("a\n1\n"), **option)


def test_a_respelt_schema_takes_the_newer_zone():
    newer = Schema({}, timezone="Asia/Tokyo")

    assert Schema({"a": "number"}).respelt(newer, ["a"]).timezone == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("content", "option", "choices"),
    [
        ("a,b\nx,01/02/2024\n", "date_order", ["day-first", "month-first"]),
        ("a,b\nx,24-02-01\ny,24-02-13\n", "date_order", ["day-first"]),
        ("a;b\nx;1,234\n", "decimal", [".", ","]),
    ],
)
def test_a_question_carries_its_option_and_choices(saved, content, option, choices):
    with pytest.raises(QuestionError, match=r"^lots\.csv") as question:
        read_table(saved(content))

    assert (question.value.option, question.value.choices) == (option, choices)
    assert not read_table(saved(content), **{option: choices[0]}).empty
