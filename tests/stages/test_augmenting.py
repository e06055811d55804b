from types import SimpleNamespace

import pandas as pd
from support import lots, shell
from typer.testing import CliRunner

from rarecast.cli import app
from rarecast.files import read_json


def test_the_race_is_run_again_only_when_much_has_changed(site):
    site.add(lots(500), augmentation="auto", id="lot").run("augment")
    first = read_json(site.table.augmentation)

    site.drop("few.csv", lots(10, seed=1, first=500))
    site.run("augment")
    kept = read_json(site.table.augmentation)
    site.drop("many.csv", lots(200, seed=2, first=510))
    site.run("augment")

    assert "recent race" in kept["verdicts"][0]["reason"]
    assert kept["verdicts"][1:] == first["verdicts"][1:]
    assert read_json(site.table.augmentation)["verdicts"][1] != first["verdicts"][1]


def test_keeping_no_augmentation_loads_no_learning_library(site):
    site.add(lots(), id="lot").run("augment")
    first = read_json(site.table.augmentation)
    site.drop("few.csv", lots(10, seed=1, first=500))
    site.run("features")

    imports = site.shell("rarecast", "stage", "augment", "lots", PYTHONPROFILEIMPORTTIME="1")

    assert read_json(site.table.augmentation) == first
    assert "pyarrow" in imports
    assert not {"torch", "sklearn"} & set(imports.split())


def test_the_report_draws_each_candidate_and_shows_no_value(site):
    rows = lots().rename(columns={"heat": "<b>heat"}).replace({"tool": {"A": "secret"}})

    site.add(rows, augmentation="auto", id="lot").set("subgroups: []").run()

    page = site.table.report.read_text()
    assert page.count('aria-label="t-SNE') == page.count('aria-label="Differences in') == 3
    assert "Plausibility" in page
    assert "&lt;b&gt;heat" in page
    assert "<b>heat" not in page
    assert "secret" not in page
    assert not list(site.table.reports.glob("*.csv"))


def test_a_sheet_is_written_on_request_and_keeps_the_tables_rules(site):
    site.add(lots().replace({"tool": {"A": "=A1"}}), id="lot")
    site.edit("rules: []", 'rules: ["flow > 50"]')
    site.run("augment")

    site.shell("rarecast", "spot-check", "lots", "-o", "sheet.csv")

    sheet = pd.read_csv(site.root / "sheet.csv", keep_default_na=False)
    assert list(sheet)[:5] == ["heat", "flow", "grade", "tool", "Could this be real?"]
    assert (sheet["flow"] > 50).all()
    assert set(sheet["tool"]) == {"'=A1", "B", "NA"}


def test_the_command_makes_rows_from_a_file(tmp_path):
    lots().to_csv(tmp_path / "lots.csv", index=False)
    command = ["rarecast", "synthesize", "lots.csv", "--label", "failed", "--id", "lot", "-n", 70]

    printed = shell(tmp_path, *command, "-o", "new.csv")

    rows = pd.read_csv(tmp_path / "new.csv")
    assert "pass the fidelity gate" in printed
    assert list(rows) == ["heat", "flow", "grade", "tool", "failed"]
    assert (len(rows), rows["grade"].dtype, set(rows["failed"])) == (70, "int64", {1})
    assert "overwrite" in shell(tmp_path, *command, "-o", "lots.csv", succeeds=False)


def test_a_pass_that_rests_on_few_rows_says_so(tmp_path, monkeypatch):
    lots(300, 0).to_csv(tmp_path / "lots.csv", index=False)
    lenient = SimpleNamespace(passed=True, two_sample_auc=0.88)
    monkeypatch.setattr("rarecast.stages.synthesizing.check_fidelity", lambda *_, **__: lenient)
    command = ["synthesize", str(tmp_path / "lots.csv"), "--label", "failed", "--id", "lot"]

    printed = CliRunner().invoke(app, [*command, "-n", "8", "-o", str(tmp_path / "new.csv")])

    assert "this pass says little" in printed.output


def test_synthetic_rows_keep_the_files_order_of_columns(tmp_path):
    order = ["tool", "failed", "grade", "heat", "flow"]
    lots(300, 0)[order].to_csv(tmp_path / "lots.csv", index=False)
    command = ["synthesize", str(tmp_path / "lots.csv"), "--label", "failed"]

    CliRunner().invoke(app, [*command, "-n", "8", "-o", str(tmp_path / "new.csv")])

    assert list(pd.read_csv(tmp_path / "new.csv")) == order
