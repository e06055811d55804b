"""Files that lose one entity's rows, and what happens when they come back."""

from decimal import Decimal

import pandas as pd
import pytest
from support import kinds, later, lots

from rarecast.stages.redacting import Redaction
from rarecast.tables.keys import ID
from rarecast.workspace.ledger import Ledger
from rarecast.workspace.settings import TableSettings

VISITS = lots().assign(patient=[f"P{number % 100}" for number in range(400)])


def redact(site, value="P3"):
    search = Redaction(site.table, TableSettings.load(site.table.settings), "patient", value)
    search.search(ledger := Ledger.load(site.table.ledger))
    ledger.forget("patient", [value])
    ledger.forget(ID, search.ids)
    ledger.save(site.table.ledger)
    return search, search.rewrite(ledger)


@pytest.mark.parametrize("name", ["first.csv", "again.csv"])
def test_the_original_export_comes_back_with_an_alert_and_costs_no_other_row(site, name):
    site.add(VISITS, id="lot").run("monitor")
    redact(site)
    site.run("monitor")

    status = site.take(name, VISITS)
    assert (status["rows"], kinds(status)) == (396, ["forgotten"])
    assert status["alerts"][0]["files"] == [name]

    redact(site)
    status = site.run("monitor")
    assert (status["rows"], status["alerts"]) == (396, [])
    assert ["P3\n" in path.read_text() for path in site.table.data.iterdir()] == [False]


@pytest.mark.parametrize(("value", "rows"), [("P3", 396), ("nobody", 400)])
def test_a_rewrite_that_was_entered_but_never_landed_loses_no_file(site, value, rows):
    site.add(VISITS, id="lot")
    original = (path := site.table.data / "first.csv").read_text()
    redact(site)
    path.write_text(original)

    redact(site, value)

    assert len(path.read_text().splitlines()) == 1 + rows


def test_a_file_with_no_other_row_goes_with_its_copies(site):
    site.add(VISITS, id="lot")
    for name in ("hers.txt", "copy.txt"):
        site.drop(name, later(3).assign(patient="P3"))

    redact(site)

    assert [path.name for path in site.table.data.iterdir()] == ["first.csv"]


def test_their_ids_keep_them_out_of_a_file_without_the_entity(site):
    site.add(VISITS, id="lot", drop=["patient"]).set("delivery: snapshot")
    redact(site)

    assert site.take("next.csv", VISITS.drop(columns="patient"))["rows"] == 396


def test_rows_that_cannot_be_read_are_never_passed_over_in_silence(site):
    site.add(VISITS, id="lot")
    for name, patient in (("hers.csv", ["P3", "P4"] * 5), ("maybe.csv", "P4")):
        site.drop(name, later(10).assign(patient=patient).to_csv(index=False) + "02000,1.5")

    search, changes = redact(site)

    assert search.unreadable == ["maybe.csv"]
    assert changes[0].startswith("hers.csv had cut or ragged rows")


def test_a_large_parquet_file_with_decimals_is_rewritten(site, monkeypatch):
    site.add(VISITS, id="lot")
    amounts = [Decimal(number) / 4 for number in range(400)]
    VISITS.assign(amount=amounts).to_parquet(path := site.table.data / "pulled.parquet")
    monkeypatch.setattr("rarecast.tables.spilling.MOST_CELLS_HELD", 200)

    redact(site)

    assert pd.read_parquet(path)["amount"].tolist() == [
        amount for number, amount in enumerate(amounts) if number % 100 != 3
    ]
