"""What the draft decides, leaves out and asks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import lots, timed

from rarecast.errors import QuestionError
from rarecast.validation.drafting import Wishes, draft_settings
from rarecast.validation.leaks import find_leak

ROWS = lots(1000)
FAILED, DRAW = ROWS["failed"] == 1, np.random.default_rng(1).random(1000)


def draft(rows, **wishes):
    return draft_settings(rows, Wishes("failed", id="lot", **wishes))


SETTLED = {
    "copy": ROWS["failed"],
    "opposite": np.where(FAILED, "scrapped", "shipped"),
    "cost": np.where(FAILED, 100, 0) + DRAW,
    "filled only for events": np.where(FAILED, DRAW, np.nan),
    "filled only for normal rows": np.where(FAILED, np.nan, DRAW),
    "one kind of failure": (FAILED & (DRAW < 0.3)).astype(int),
    "discharge code": np.where(
        FAILED & (DRAW < 0.8), "expired", np.where(DRAW < 0.5, "home", "ward")
    ),
    "date of failure": pd.Series(pd.Timestamp("2024-01-01"), ROWS.index).where(FAILED),
    "copy with gaps": ROWS["failed"].where(DRAW < 0.6),
}


@pytest.mark.parametrize("values", SETTLED.values(), ids=SETTLED)
def test_a_column_that_settles_the_label_is_left_out_and_listed(values):
    drafted = draft(ROWS.assign(leak=values))

    assert drafted.settings.drop == ["leak"]
    assert "Left out 'leak'" in drafted.notes[0]


def test_a_column_that_nearly_does_is_kept_and_named():
    drafted = draft(ROWS.assign(leak=FAILED ^ (DRAW < 0.03), same=1, nothing=np.nan))

    assert drafted.settings.drop == []
    notes = " ".join(drafted.notes)
    assert "'leak' nearly gives the label away" in notes
    assert "'heat'" not in notes
    assert "Empty so far, and kept in case that changes: 'nothing'" in notes
    assert "Constant so far, and kept in case that changes: 'same'" in notes


@given(
    st.integers(0, 2**32 - 1),
    st.integers(20, 400),
    st.sampled_from([2, 5, 50, 10**6]),
    st.booleans(),
)
def test_noise_settles_nothing(seed, count, levels, as_text):
    rng = np.random.default_rng(seed)
    values = pd.Series(rng.integers(levels, size=count), dtype="str" if as_text else float)

    leak = find_leak(values.mask(rng.random(count) < 0.2), rng.permutation(count) < 1 + count // 8)

    assert leak is None or not leak.settles


def test_a_repeating_id_is_known_by_what_its_rows_share():
    person = np.arange(1000) // 4
    rows = ROWS.assign(RANDID=person * 37 % 9973, sex=person % 2, lipid=(DRAW * 300).astype(int))

    assert draft(rows).settings.entity == "RANDID"
    assert draft(rows.drop(columns="RANDID")).settings.entity is None


def test_a_numbered_id_is_left_out_and_a_measured_index_is_not():
    serial, level = np.argsort(DRAW) * 7, (DRAW * 5000).astype(int)
    ids = dict.fromkeys(["lot_no", "Order Number", "transactionid", "serial", "index"], serial)
    rows = ROWS.assign(
        **ids, heat_index=level, amount_paid=serial, price=[f"{'$€'[n % 2]}{n}" for n in serial]
    )

    drafted = draft(rows)

    assert (drafted.settings.drop, drafted.settings.entity) == ([*ids, "price"], None)
    assert "several currencies" in drafted.reasons["price"]


def test_a_clear_event_date_is_the_time_and_what_follows_it_is_left_out():
    rows = timed(ROWS).assign(
        date_of_birth=pd.Timestamp("1960-01-01") + pd.to_timedelta(DRAW * 9000, "D")
    )
    rows["shipped"] = rows["made"] + pd.to_timedelta(DRAW * 20, "D")

    settings = draft(rows).settings

    assert (settings.time, settings.drop, settings.ages) == ("made", ["shipped"], ["date_of_birth"])
    assert settings.calendar == ["hour", "weekday"]
    with pytest.raises(QuestionError, match="'made', 'shipped' could be when a row happened"):
        draft(rows.sample(frac=1, random_state=0))
    assert draft(rows, time="none").settings.time is None
