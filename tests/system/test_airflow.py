"""The DAGs under `airflow dags test`. The scheduler and the UI are in test_up.py."""

import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from receivers import receivers
from support import kinds, later, lots, shell

from rarecast.airflow.markdown import as_note, as_text
from rarecast.registry.history import History

ODD_NAME = "{{ 7 * 7 }} <!channel> <b>.csv"


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    shell(home, "airflow", "db", "migrate", AIRFLOW_HOME=str(home))
    return home


def airflow_for(site, database, **more):
    home = site.workspace.store / "airflow"
    shutil.copytree(database, home, ignore=shutil.ignore_patterns("airflow.cfg"))
    return more | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(site.root / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }


@pytest.mark.slow
def test_the_nightly_dag_runs_each_stage_and_retries_no_mistake(site, database):
    site.add(lots())
    lots(50, seed=1).to_csv(site.table.inbox / "day2.csv", index=False)
    with receivers() as got:
        home = airflow_for(site, database, **got.environment)

        printed = site.shell("airflow", "dags", "test", "nightly_lots", **home)

        stages = ["validate", "features", "monitor", "augment", "train", "promote", "score"]
        assert re.findall(r"Running stage '(\w+)@lots'", printed) == stages
        assert (site.status()["rows"], site.status()["champion"]["version"]) == (450, 1)
        assert got.hook == []

        site.edit("seed:", "sede:")
        for dag in ("nightly_lots", "watch_lots"):
            printed = site.shell("airflow", "dags", "test", dag, succeeds=False, **home)
            assert "Did you mean 'seed'?" in printed
            assert "up_for_retry" not in printed

    assert (site.status()["champion"]["version"], kinds(site.status())) == (1, ["failure"])
    ((alert,),) = [sent["alerts"] for sent in got.hook]
    assert "Did you mean 'seed'?" in alert["message"]


@pytest.mark.slow
def test_an_alert_goes_out_once_to_each_connection_even_if_one_is_down(trained, database):
    trained.set("retries: 0").drop(ODD_NAME, later(100).eval("flow = flow + 10"))
    with receivers() as got:
        home = airflow_for(trained, database, **got.environment)
        got.down.add("slack")
        trained.shell("airflow", "dags", "test", "watch_lots", succeeds=False, **home)
        assert kinds(trained.status()) == ["drift", "failure"]
        got.down.clear()
        trained.shell("airflow", "dags", "test", "watch_lots", **home)

    assert kinds(trained.status()) == ["drift"]
    assert [mail["Subject"] for mail in got.mail] == [
        "rarecast: drift in lots",
        "rarecast: failure in lots",
    ]
    escaped = "{{ 7 * 7 }} &lt;!channel&gt; &lt;b&gt;.csv"
    assert escaped in got.mail[0].get_body().get_content()
    (slack,) = got.slack
    assert escaped in slack["text"]
    (drift,), (failure,) = (sent["alerts"] for sent in got.hook)
    assert ODD_NAME in drift["message"]
    assert drift["url"].endswith("/rarecast/reports/lots/drift/lots-1.html")
    assert "'rarecast_slack'" in failure["message"]
    assert "/slack" not in failure["message"]


@pytest.mark.slow
def test_a_run_with_more_news_than_a_note_holds_still_scores(trained, database):
    trained.set("retries: 0").drop("good.csv", later(20).drop(columns="failed"))
    for number in range(5):
        trained.drop(f"{'export_' * 20}{number}.csv", f"lot\n{number}\n")

    trained.shell("airflow", "dags", "test", "watch_lots", **airflow_for(trained, database))

    assert kinds(trained.status()) == ["quarantine"] * 5
    assert len(as_note("Accepted.", "_" * 2000)) <= 1000


FAIL_AT_NIGHT = """
from types import SimpleNamespace
from rarecast.airflow.notifying import note_recovery, report_failure
from rarecast.stages.status import open_alerts
from rarecast.workspace.paths import Workspace
table = Workspace.find().table("lots")
task = SimpleNamespace(dag_id="nightly_lots", task_id="validate")
report_failure(table, {"ti": task, "exception": RuntimeError()})
for dag in ("watch_lots", "nightly_lots"):
    note_recovery(table, dag, "validate")
    print("open:", len(open_alerts(table)))
"""


def test_a_watch_that_passes_does_not_hide_a_night_that_fails(trained, tmp_path):
    trained.set("notify: []")

    printed = trained.shell("python", "-c", FAIL_AT_NIGHT, AIRFLOW_HOME=str(tmp_path))

    assert re.findall(r"open: (\d)", printed) == ["1", "0"]


DESCRIBE = """
import json, runpy
dags = {k: v for k, v in runpy.run_path("dags/nightly.py").items() if hasattr(v, "timetable")}
def described(dag):
    clock = getattr(dag.timetable, "timetable", dag.timetable)
    task = dag.tasks[0]
    return [getattr(clock, "expression", None), str(getattr(clock, "timezone", "")), task.retries]
print(json.dumps({name: described(dag) for name, dag in dags.items()}))
"""


def test_each_table_has_its_own_schedule_and_a_broken_file_harms_no_other(site, tmp_path):
    site.add(lots(), "berlin").set('schedule: "30 4 * * *"\ntimezone: Europe/Berlin\nretries: 5')
    site.set("approval: true\nwatch: off")
    site.add(lots(), "broken").set("[: not yaml")
    site.workspace.params.write_text("tables: [berlin, broken, 'no name', absent]")

    printed = site.shell("python", "-c", DESCRIBE, AIRFLOW_HOME=str(tmp_path))

    assert json.loads(printed.splitlines()[-1]) == {
        "nightly_berlin": ["30 4 * * *", "Europe/Berlin", 5],
        "watch_berlin": [None, "", 5],
        "approve_berlin": [None, "", 5],
        "nightly_broken": ["0 2 * * *", "UTC", 2],
        "watch_broken": ["0 * * * *", "UTC", 2],
        "nightly_absent": ["0 2 * * *", "UTC", 2],
        "watch_absent": ["0 * * * *", "UTC", 2],
    }


def test_a_broken_file_keeps_the_request_for_approval(trained, tmp_path):
    history = History.load(trained.table.history)
    waiting = history.decisions[-1].model_copy(update={"outcome": "waiting", "version": 2})
    history.decisions.append(waiting)
    history.save(trained.table.history)
    trained.set("approval: true\nwatch: hourly")

    assert "approve_lots" in trained.shell("python", "-c", DESCRIBE, AIRFLOW_HOME=str(tmp_path))


@given(st.text("ab *_[]()<>&`\\!#|~\n:/@.w"))
def test_a_name_stays_text_in_markdown(name):
    (line,) = MarkdownIt("commonmark").enable("strikethrough").parseInline(as_text(f"'{name}'"))

    assert {token.type for token in line.children} == {"text"}
    assert line.children[0].content.replace("\u2060", "") == " ".join(f"'{name}'".split())
