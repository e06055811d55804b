import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import lots

from rarecast.errors import RarecastError, SettingsError
from rarecast.tables.schema import name_key
from rarecast.validation.drafting import Wishes, draft_settings
from rarecast.validation.table_file import table_file
from rarecast.workspace.settings import TableSettings


def drafted(rows, **wishes):
    return draft_settings(rows, Wishes("failed", **wishes)).settings


def reloaded(folder, text):
    (path := folder / "lots.yaml").write_text(text, encoding="utf-8")
    return TableSettings.load(path)


def test_the_draft_learns_from_no_id_counter_clock_or_free_text():
    rng = np.random.default_rng(0)
    rows = lots().assign(
        line=np.arange(400),
        OrderID=rng.permutation(400) * 7,
        Time=np.arange(400) // 2 * 1.5,
        remark=[f"note {number}" for number in range(400)],
        patient_id=rng.integers(150, size=400),
        tool_id=rng.integers(4, size=400),
    )

    settings = drafted(rows)

    assert settings.entity == "patient_id"
    assert list(settings.own) == ["heat", "flow", "grade", "tool_id", "tool"]


def test_the_event_is_the_rarer_label_in_any_spelling():
    settings = drafted(lots().assign(failed=["Pass", "PASS", "Pass", "fail"] * 100))

    assert (settings.positive, settings.negative) == ("fail", ["Pass"])


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        (Wishes("faild"), "Did you mean 'failed'"),
        (Wishes("heat"), "so it is no label"),
        (Wishes("grade"), "5 classes .* --positive"),
        (Wishes("failed", positive="2"), "Choose from '0', '1'"),
        (Wishes("failed", time="tool"), "time must be a date or number"),
        (Wishes("failed", drop=["failed"]), "is the label"),
        (Wishes("failed", drop=["heat", "flow", "grade", "tool"]), "No column is left"),
    ],
)
def test_a_wrong_wish_is_explained(wishes, message):
    with pytest.raises(RarecastError, match=message):
        draft_settings(lots(), wishes)


@given(st.lists(st.text(min_size=1, max_size=70), min_size=1, max_size=8, unique_by=name_key))
def test_any_column_names_survive_the_table_file(tmp_path_factory, names):
    names += ["no", "1.0", "a: b # c", "${x}", "null", "😀\u200b"]
    columns = {name_key(name): name for name in names if name_key(name) != "failed"}.values()
    settings = drafted(pd.DataFrame({name: [1.5, 2.5] for name in columns} | {"failed": [0, 1]}))

    assert reloaded(tmp_path_factory.mktemp("t"), table_file(settings, "Lots", {})) == settings


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("entity:", "entitty:", "Unknown setting 'entitty'. Did you mean 'entity'"),
        ("seed:", "sede:", "Under model: Unknown setting 'sede'"),
        ("augmentation: auto", "augmentation: smot", "model.augmentation is 'smot'.*'smote'"),
        ("drop: [lot]", "drop: [lott]", "Did you mean 'lot'"),
        ("label: failed", "", "label is not set"),
        ("label: failed", "label: [failed", "not valid YAML"),
        ("category: [lot,", "category: [heat, lot,", "'heat' may be listed only once"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, message):
    text = table_file(drafted(lots()), "Lots", {}).replace(old, new)

    with pytest.raises(SettingsError, match=message):
        reloaded(tmp_path, text)


def test_a_label_that_is_taken_as_missing_is_pointed_out():
    rows = lots().drop(columns="lot").assign(failed=["None", "None", "heat", "wear"] * 100)

    (note,) = draft_settings(rows, Wishes("failed", positive="heat")).notes

    assert "'None' in 200 rows" in note
