"""validate and features: what is stored, and what is refused."""

import logging
import shutil

import pandas as pd
import pytest
from support import later, lots

from rarecast.errors import DataError, SettingsError
from rarecast.registry.history import Card
from rarecast.stages import examining
from rarecast.stages.learning import read_training
from rarecast.workspace.scaffold import create_workspace

BAD_FILES = {
    "header.csv": (later()[:0], "a header and no rows"),
    "cut.csv": (later().to_csv(index=False)[:-8], "cut short"),
    "empty.csv": ("", "empty"),
    "other.csv": (later()[["lot", "heat", "failed"]], "lacks 3 of the table's 4 columns"),
    "no-id.csv": (later().drop(columns="lot"), "lacks 'lot', which every file needs"),
    "inverted.csv": (later(80).assign(failed=1 - later(80)["failed"]), "labels look inverted"),
    "words.csv": (later().assign(flow="SECRET"), "'flow' should hold numbers, and 40 of its 40"),
    "label.csv": (later().assign(failed="SECRET"), "label 'failed' is neither '1' nor '0' in 40"),
    "twice.csv": (later().assign(lot="SECRET"), "id 'lot' repeats in 39 rows (rows 2, 3,"),
    "nameless.csv": (later().assign(lot=None), "'lot' is needed in every row"),
}


def test_bad_files_are_quarantined_with_reasons_and_good_ones_go_on(site, caplog):
    caplog.set_level(logging.INFO)
    site.add(lots(), id="lot")
    for name, (rows, _) in BAD_FILES.items():
        site.drop(name, rows)
    slip = later().astype({"flow": object})
    slip.loc[4, "flow"] = "SECRET"
    site.drop("good.csv", slip.rename(columns=str.upper).assign(extra=1).iloc[:, ::-1])

    status = site.run()

    assert status["rows"] == 440
    reasons = {file["file"]: file["reason"] for file in status["quarantined"]}
    assert reasons.keys() == BAD_FILES.keys()
    for name, (_, cause) in BAD_FILES.items():
        assert cause in reasons[name]
    assert "1 of its 40 cells do not (rows 5)" in status["notes"][0]["note"]
    assert "'extra'" in status["notes"][1]["note"]
    assert len(status["alerts"]) == len(BAD_FILES)
    made = [
        p for f in ("store", "build", "reports") for p in (site.root / f).rglob("*") if p.is_file()
    ]
    assert not [path for path in made if b"SECRET" in path.read_bytes()]
    assert "SECRET" not in caplog.text


def test_mending_the_settings_releases_a_quarantined_file(site):
    site.add(lots(), id="lot").drop("day2.csv", later().assign(flow="ERR"))
    assert site.run("monitor")["alerts"][0]["kind"] == "quarantine"

    site.edit("missing: []", "missing: [ERR]")
    status = site.run("monitor")

    assert (status["rows"], status["quarantined"]) == (440, [])
    assert [alert["kind"] for alert in status["alerts"]] == ["drift"]


def test_late_labels_and_corrections_are_matched_by_id(site):
    first = lots(40)
    site.add(first, id="lot")
    site.drop("b.csv", later(3).drop(columns="failed"))
    assert site.run("features")["labelled"] == 40

    site.drop("a.csv", "lot,failed\n01000,1\n01001,0\n00000,1\n1000,1\n")
    site.drop("c.csv", first[1:2].assign(heat=9.5, failed=None))
    status = site.run("features")

    table = site.training().set_index("lot")
    assert (status["rows"], status["waiting_labels"]) == (43, 1)
    assert table.index.tolist() == [*first["lot"], "01000", "01001"]
    assert table["failed"][["00000", "00001", "01000"]].tolist() == [1, first["failed"][1], 1]
    assert table["heat"][:3].tolist() == [first["heat"][0], 9.5, first["heat"][2]]


def test_a_copy_or_an_unlabelled_file_leaves_the_training_table_s_bytes_alone(site):
    site.add(lots()).run("features")
    before = site.table.training.read_bytes()

    shutil.copy(site.table.data / "first.csv", site.table.data / "again.csv")
    later().drop(columns="failed").to_parquet(site.table.data / "today.parquet")

    assert site.run("features")["rows"] == 440
    assert site.table.training.read_bytes() == before


def test_the_table_is_rebuilt_from_data_settings_and_ledger(site, tmp_path):
    site.add(lots(40), id="lot")
    for name, heat in (("z.csv", 1.5), ("a.csv", 2.5)):
        site.drop(name, lots(1).assign(heat=heat))
        site.run("features")
    before = site.table.training.read_bytes()

    shutil.rmtree(site.root / "store")
    shutil.rmtree(site.root / "build")
    (site.table.data / "z.csv").touch()
    site.run("features")

    assert site.table.training.read_bytes() == before
    assert site.training()["heat"][0] == 2.5


def test_a_removed_file_takes_its_rows_with_an_alert(site):
    site.add(lots()).drop("day2.csv", later())
    site.run("monitor")

    (site.table.data / "day2.csv").unlink()
    status = site.run("monitor")

    assert status["rows"] == 400
    assert [(a["kind"], a["files"]) for a in status["alerts"]] == [("removed", ["day2.csv"])]
    assert len(list(site.table.parts.glob("*.parquet"))) == 1


def test_a_file_that_arrives_during_a_run_is_taken_by_the_next(site, monkeypatch):
    site.add(lots())
    read = examining.load_cells
    with monkeypatch.context() as patch:
        patch.setattr(
            examining, "load_cells", lambda *a, **k: site.drop("late.csv", later()) or read(*a, **k)
        )
        assert site.run("features")["rows"] == 400

    assert site.run("features")["rows"] == 440


def test_a_refused_first_file_leaves_nothing_behind(site):
    with pytest.raises(DataError, match="it is the entity"):
        site.add(lots(), id="tool")

    assert site.workspace.table_names() == []
    assert not site.table.data.exists()
    assert not site.table.settings.exists()


def test_neither_a_table_nor_a_workspace_is_made_twice(site):
    site.add(lots())

    with pytest.raises(SettingsError, match="already a table"):
        site.add(lots())
    with pytest.raises(SettingsError, match="already holds"):
        create_workspace(site.root)


@pytest.mark.parametrize(("visits", "drop"), [(4, ["patient_id"]), (1, [])])
def test_a_dropped_patient_id_is_still_the_entity_and_a_file_may_lack_it(site, visits, drop):
    site.add(lots().assign(patient_id=[row // visits for row in range(400)]), drop=drop)
    site.drop("anonymous.csv", later())

    assert site.run("train")["rows"] == 440
    training, settings = read_training(site.table)
    assert settings.entity == "patient_id"
    assert training["patient_id"].count() == 400


def test_a_first_file_that_no_run_would_read_is_refused(site):
    lots().to_csv(site.root / "lots.tmp", index=False)

    said = site.shell("rarecast", "add", "lots", "lots.tmp", "--label", "failed", succeeds=False)

    assert "Rename it" in said


def test_a_category_that_first_comes_in_the_latest_rows_is_trained_on(site):
    rows = lots().assign(made=pd.date_range("2024-01-01", periods=400, freq="h"))
    rows.loc[390:, "tool"] = "new"
    site.add(rows, id="lot").run("train")

    assert Card.of(site.table.challenger).baseline["auprc"] > 0
