import io
import shutil
import zipfile

import mlflow
import pandas as pd
import pytest
from support import kinds, lots

from rarecast.errors import SettingsError
from rarecast.files import write_text
from rarecast.stages import forgetting
from rarecast.stages.forgetting import forget
from rarecast.store.scores import ScoreLog

HER = "P-7f3a9"


def visits(count=400, first=0):
    rows = lots(count, seed=first, first=first)
    rows["patient"] = [f"P-{number % 100}" for number in range(count)]
    rows.loc[rows["patient"] == "P-3", "lot"] += "-hers"
    return rows.replace({"patient": {"P-3": HER}})


def holding(root):
    def content(path):
        raw = path.read_bytes()
        if raw.startswith(b"PAR1"):
            return pd.read_parquet(path).to_csv().encode()
        if raw.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(raw))
            return b"".join(map(archive.read, archive.namelist()))
        return raw

    files = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(
        str(path.relative_to(root))
        for path in files
        if path.suffix not in (".py", ".pyc")
        and (HER.encode() in content(path) or b"-hers" in content(path))
    )


@pytest.mark.slow
def test_a_forgotten_patient_leaves_data_store_caches_and_models_and_stays_out(site):
    site.add(visits(), id="lot", entity="patient").set("features:\n- {join: people, by: patient}")
    site.drop("all.csv", visits()[:100].assign(age=range(100))[["patient", "age"]], "people")
    site.drop("today.csv", visits(50, 400).drop(columns="failed"))
    site.drop("labels.csv", "lot,failed\n00003-hers,1\n")
    site.drop("bad.csv", visits(10, 500).assign(flow="ERR"))
    with zipfile.ZipFile(site.table.data / "more.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("more.csv", visits(50, 600).to_csv(index=False, sep=";", decimal=","))
    site.drop("removed.csv", visits(10, 700))
    site.shell("dvc", "repro")
    (site.table.data / "removed.csv").unlink()
    before = site.run("features")
    assert any(name.startswith(".dvc/cache") for name in holding(site.root))

    forgotten = forget(site.table, HER)

    assert holding(site.root) == []
    assert "more.zip is now more.zip.csv" in " ".join(forgotten.done)
    status = site.status()
    assert (status["rows"], status["champion"]["version"]) == (before["rows"] - 6, 2)
    assert "has been forgotten" in status["decision"]["reason"]
    # The later files have only the younger patients, so a drift page is among what was searched.
    drift, *others = status["alerts"]
    assert (site.root / drift["report"]).exists()
    assert [alert["files"] for alert in others] == [["bad.csv"], ["removed.csv"]]
    assert not site.table.model(1).exists()
    client = mlflow.MlflowClient(f"sqlite:///{site.workspace.registry}")
    assert [int(found.version) for found in client.search_model_versions()] == [2]
    assert len(list((site.workspace.store / "mlflow" / "lots" / "models").iterdir())) == 1
    assert len(list((site.workspace.store / "mlflow").rglob("card.json"))) == 1
    (scored,) = ScoreLog.load(site.table.score_log).files
    ranked = pd.read_csv(site.table.reports / scored.ranked, dtype={"lot": str}).sort_values("row")
    assert (
        ranked["lot"].tolist()
        == pd.read_csv(site.table.data / "today.csv", dtype=str)["lot"].tolist()
    )

    site.drop("labels2.csv", "lot,failed\n00103-hers,1\n00104,1\n")
    status = site.take("back.csv", visits(50, 800))
    assert (status["rows"], status["waiting_labels"]) == (before["rows"] - 6 + 49, 0)
    assert "forgotten" in kinds(status)
    assert holding(site.root) == ["data/lots/back.csv", "data/lots/labels2.csv"]


def test_a_misspelt_patient_changes_nothing(site):
    site.add(visits(), id="lot", entity="patient")

    with pytest.raises(SettingsError, match="Spell it as the files do"):
        forget(site.table, HER.lower())

    assert '"forgotten": {}' in site.table.ledger.read_text()


def test_what_a_kill_or_an_earlier_registry_left_behind_goes_too(site, monkeypatch):
    site.add(visits().query("patient != @HER"), id="lot", entity="patient").run()
    table, models = site.table, site.workspace.store / "mlflow" / "lots" / "models"
    (innocent,) = models.iterdir()
    site.drop("more.csv", visits(100, 400))
    site.run()
    shutil.copytree(table.model(2), table.model(3))
    for folder in (table.inbox, table.data, table.parts, table.build, table.scores):
        write_text(folder / ".0123456789ab.tmp", HER)
    # No night follows, so no registry is asked: nor would a server know of these files.
    monkeypatch.setattr(forgetting, "run_stages", lambda table, stages: None)

    forget(table, HER)

    assert list(site.root.rglob(".0123456789ab.tmp")) == []
    assert (table.model(1).exists(), table.model(3).exists()) == (True, False)
    assert list(models.iterdir()) == [innocent]
