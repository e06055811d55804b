"""`rarecast add` on files as they come."""

import os
import pty
import shlex
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from support import SCRIPTS, later, lots, reasons, timed

from rarecast.stages.adding import add_table
from rarecast.validation.drafting import Wishes
from rarecast.workspace.paths import Table


def add(site, path, label="failed", **wishes):
    site.table = Table(site.workspace, "lots")
    return add_table(site.table, path, Wishes(label, **wishes))


def headless(rows):
    return rows.to_csv(index=False, header=False, sep=" ")


@pytest.mark.parametrize("zipped", [True, False])
def test_labels_by_position_in_a_second_file_with_no_header(site, tmp_path, zipped):
    def deliver(folder, stem, rows, labels_name):
        parts = {f"{stem}.data": rows[["heat", "flow"]], labels_name: rows[["failed", "made"]]}
        with zipfile.ZipFile(
            tmp_path / "spare.zip" if not zipped else folder / f"{stem}.zip", "w"
        ) as archive:
            for name, part in parts.items():
                archive.writestr(name, headless(part)) if zipped else (folder / name).write_text(
                    headless(part)
                )

    deliver(tmp_path, "x", timed(lots()), "y.data")
    first, labels = ("x.zip", "y.data") if zipped else ("x.data", str(tmp_path / "y.data"))
    add(site, tmp_path / first, "label_1", labels=labels, header=False)
    deliver(site.table.data, "day2", timed(later()), "y.data" if zipped else "day2_labels.txt")

    assert site.run("features")["quarantined"] == []
    expected = timed(pd.concat([lots(), later()]))
    assert site.training()["label_1"].tolist() == expected["failed"].tolist()
    assert site.training()["label_2"].tolist() == expected["made"].tolist()


def test_labels_by_id_bring_no_other_column(site, tmp_path):
    lots().drop(columns="failed").to_csv(tmp_path / "x.csv", index=False)
    lots()[["lot", "failed"]].assign(cost=1.5)[:0:-1].to_csv(tmp_path / "y.csv", index=False)

    add(site, tmp_path / "x.csv", id="lot", labels=str(tmp_path / "y.csv"))

    assert site.run("features")["labelled"] == 399
    assert site.training()["failed"].tolist() == lots()["failed"][1:].tolist()
    assert "cost" not in site.training()


def test_a_file_with_no_header_may_lack_its_label_but_no_other_column(site, tmp_path):
    rows = lots()[["failed", "heat", "flow", "grade"]]
    (tmp_path / "x.data").write_text(headless(rows))
    add(site, tmp_path / "x.data", "1", header=False)
    site.drop("narrow.data", headless(later()[["failed", "heat", "flow"]]))

    status = site.take("today.data", headless(later()[["heat", "flow", "grade"]]))

    assert (status["rows"], status["labelled"], status["alerts"][0]["kind"]) == (
        440,
        400,
        "quarantine",
    )
    assert "It has 3 columns" in reasons(status)["narrow.data"]


def test_a_folder_is_one_table_whatever_each_file_looks_like(site, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    lots(12).assign(failed=0, seen="01/02/2024").to_csv(folder / "a.csv", index=False)
    later(200).assign(seen="13/02/2024").rename(columns=str.upper).to_csv(
        folder / "b.csv", index=False, sep=";"
    )
    (folder / "notes.txt").write_text("Exported for the yield team.\n")

    first = add(site, folder, id="lot")

    assert "Skipped notes.txt" in " ".join(first.notes)
    assert site.run("features")["rows"] == 212
    assert site.training()["SEEN"][0] == pd.Timestamp("2024-02-01")


def test_a_question_is_an_error_in_a_script_and_is_asked_at_a_terminal(site, tmp_path):
    lots().assign(seen="01/02/2024").to_csv(path := tmp_path / "lots.csv", index=False)
    command = ["add", "lots", path, "--label", "failed"]
    assert "--date-order day-first" in site.shell("rarecast", *command, succeeds=False)

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"7\n2\n")
    subprocess.run([SCRIPTS / "rarecast", *command], cwd=site.root, stdin=terminal, check=True)

    assert "seen: month-first" in (site.root / "pipelines" / "lots.yaml").read_text()


RAW = {
    "ai4i/ai4i2020.csv": ("--label 'Machine failure'", 10_000, 339),
    "aps": ("--label class", 2002, 38),
    "bank_marketing/bank-additional.zip": ("--label y --member '*-full.csv'", 41_188, 4640),
    "breast_coimbra/dataR2.csv": ("--label Classification --positive 2", 116, 64),
    "cervical_cancer/risk_factors_cervical_cancer.csv": ("--label Biopsy", 858, 55),
    "credit_default/default of credit card clients.csv": (
        "--label 'default payment next month'",
        30_000,
        6636,
    ),
    "credit_default/default of credit card clients.xlsx": (
        "--label 'default payment next month'",
        30_000,
        6636,
    ),
    "diabetes_risk/diabetes_data_upload.csv": ("--label class --positive Positive", 520, 320),
    "framingham/framingham.csv": ("--label TenYearCHD", 4240, 644),
    "glioma/TCGA_InfoWithGrade.csv": ("--label Grade", 839, 352),
    "hepatitis/hepatitis.data.txt": ("--no-header --label 1", 155, 32),
    "mammography/mammography.csv": ("--no-header --label 7", 11_183, 260),
    "ozone/eighthr.data": ("--no-header --label 74", 2534, 160),
    "pima/pima-indians-diabetes.csv": ("--no-header --label 9", 768, 268),
    "secom/secom.zip": ("--no-header --labels secom_labels.data --label label_1", 1567, 104),
    "seismic_bumps/seismic-bumps.arff": ("--label class", 2584, 170),
    "thyroid": ("--no-header --label 22 --positive 1", 7200, 166),
    "thyroid_recurrence/Thyroid_Diff.csv": ("--label Recurred", 383, 108),
}
FINDINGS = {"ai4i": "Left out 'HDF'", "cervical_cancer": "'Schiller' nearly gives the label away"}


@pytest.mark.slow
@pytest.mark.parametrize("name", RAW)
def test_every_public_file_is_added_as_its_publisher_saved_it(site, name):
    if not (path := Path(os.environ.get("RARECAST_DATA", "")) / "raw" / name).exists():
        pytest.skip("RARECAST_DATA does not name the folder of public tables")
    options, rows, events = RAW[name]

    printed = site.shell("rarecast", "add", "table", path.resolve(), *shlex.split(options))

    site.table = Table(site.workspace, "table")
    status = site.run("features")
    assert (status["rows"], status["events"], status["quarantined"]) == (rows, events, [])
    assert FINDINGS.get(name.partition("/")[0], f"{rows:,} rows") in printed
