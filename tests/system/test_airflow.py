import re

from support import lots


def test_the_nightly_dag_runs_each_stage_and_retries_no_mistake(site):
    site.add(lots()).table.inbox.mkdir(parents=True)
    lots(50, seed=1).to_csv(site.table.inbox / "day2.csv", index=False)
    home = {
        "AIRFLOW_HOME": str(site.workspace.store / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(site.root / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }
    site.shell("airflow", "db", "migrate", **home)

    printed = site.shell("airflow", "dags", "test", "nightly_lots", **home)

    stages = ["validate", "features", "monitor", "augment", "train", "promote", "score"]
    assert re.findall(r"Running stage '(\w+)@lots'", printed) == stages
    assert (site.status()["rows"], site.status()["champion"]["version"]) == (450, 1)

    site.edit("seed:", "sede:")
    printed = site.shell("airflow", "dags", "test", "nightly_lots", succeeds=False, **home)

    assert "Did you mean 'seed'?" in printed
    assert "up_for_retry" not in printed
    assert site.status()["champion"]["version"] == 1
