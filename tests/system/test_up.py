"""`rarecast up`, with the real scheduler, in Chromium."""

import os
import re
import signal
import subprocess
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest
from airflow_api import Airflow
from playwright.sync_api import expect
from receivers import HOST, free_port, receivers
from support import (
    SCRIPTS,
    chromium_page,
    deliver,
    has_ended,
    later,
    lots,
    wait_for,
    with_new_cause,
)

from rarecast.registry.history import History
from rarecast.store.alerts import Monitoring

pytestmark = pytest.mark.slow


@contextmanager
def up(site, **environment):
    command = [SCRIPTS / "rarecast", "up", "--port", str(port := free_port())]
    process = subprocess.Popen(
        command, cwd=site.root, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )
    try:
        printed = "".join(process.stdout.readline() for _ in range(4))
        assert f"http://{HOST}:{port}" in printed
        family = psutil.Process(process.pid).children(recursive=True)
        listening = [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
        assert set(listening) == {(HOST, port)}
        password = re.search(r"password +(\S+)", printed)[1]
        with closing(Airflow(f"http://{HOST}:{port}", password)) as airflow:
            yield airflow
        family = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 0
    assert [member for member in family if not has_ended(member)] == []


def test_a_drifted_file_raises_a_banner_and_starts_retraining(trained):
    # Once a year, so that no hour strikes during the test. Each starts with a run at once.
    trained.set('schedule: "0 0 1 1 *"\nwatch: "0 0 1 1 *"')
    with up(trained) as airflow, chromium_page() as page:
        health = airflow.get("monitor/health")
        assert {part["status"] for part in health.values()} == {"healthy"}
        assert "running in this workspace" in trained.shell("rarecast", "up", succeeds=False)
        airflow.finished("nightly_lots", 1)
        airflow.finished("watch_lots", 1)

        deliver(trained, "wed <i>.csv", later(200).eval("flow = flow + 10"))
        airflow.trigger("watch_lots")
        note = airflow.finished("watch_lots", 2)[-1]["note"]
        assert "Scored 200 rows" in note
        assert "Alert lots-1 (drift)" in note

        for path in ("", "reports/lots/index.html", "reports/lots/drift/lots-1.html"):
            assert (
                httpx.get(f"{airflow.address}/rarecast/{path}", trust_env=False).status_code == 401
            )
        outside = airflow.client.get("/rarecast/reports/lots/%2e%2e/%2e%2e/params.yaml")
        assert outside.status_code == 404

        airflow.log_in(page)
        expect(page.get_by_text("Drift in lots.")).to_be_visible()
        expect(page.get_by_text("wed <i>.csv").first).to_be_visible()
        page.goto(page.get_by_role("link", name="Report").first.evaluate("link => link.href"))
        expect(page.get_by_text("Drift was found in 1 of 4 columns").first).to_be_visible()
        expect(page.get_by_text("flow", exact=True).first).to_be_visible()

        page.goto(airflow.address)
        page.get_by_role("link", name="rarecast").click()
        own = page.frame_locator("iframe")
        own.get_by_role("button", name="Acknowledge").click()
        expect(own.get_by_text("Acknowledged by admin")).to_be_visible()
        own.get_by_role("link", name="lots", exact=True).click()
        expect(own.get_by_role("img", name="Input drift over time")).to_be_visible()
        page.goto(airflow.address)
        expect(page.get_by_role("link", name="rarecast")).to_be_visible()
        expect(page.get_by_text("Drift in lots.")).to_have_count(0)
        assert Monitoring.load(trained.table.monitoring).alerts[0].state == "acknowledged"

        retraining = airflow.finished("nightly_lots", 2)[-1]
        assert (retraining["run_type"], retraining["logical_date"]) == ("asset_triggered", None)
        assert "Version 2" in retraining["note"]
        page.goto(f"{airflow.address}/dags/nightly_lots/runs/{retraining['dag_run_id']}")
        expect(page.get_by_text("Asset Triggered").first).to_be_visible()
        tasks = f"dags/nightly_lots/dagRuns/{retraining['dag_run_id']}/taskInstances"
        link = airflow.get(f"{tasks}/train/links")["extra_links"]["Report"]
        assert "is serving" in airflow.client.get(link).text
        assert trained.shell("rarecast", "status", "--check") == "lots: ok\n"


def test_a_winner_waits_for_a_person_while_other_runs_and_a_new_table_go_on(trained):
    trained.set('approval: true\nschedule: "0 0 1 1 *"\nwatch: off')
    trained.drop("more.csv", with_new_cause(later(1500)))
    lots_table = trained.table
    with receivers() as got, up(trained, **got.environment) as airflow:
        airflow.finished("nightly_lots", 1)
        questions = "dags/approve_lots/dagRuns/~/hitlDetails"
        (question,) = wait_for(lambda: airflow.get(questions).get("hitl_details"), 120)
        assert question["subject"] == "Make version 2 the champion of lots?"
        assert "approval" in [alert["kind"] for sent in got.hook for alert in sent["alerts"]]

        trained.add(lots(), "second")
        airflow.trigger("nightly_lots")
        trained.shell("rarecast", "run", "lots")
        assert airflow.finished("nightly_lots", 2)[-1]["note"] == "Nothing new."
        assert len(airflow.runs("approve_lots")) == 1
        assert History.load(lots_table.history).champion == 1

        run = question["task_instance"]["dag_run_id"]
        airflow.client.patch(
            f"/api/v2/dags/approve_lots/dagRuns/{run}/taskInstances/approval/-1/hitlDetails",
            json={"chosen_options": ["Approve"]},
        ).raise_for_status()
        airflow.finished("approve_lots", 1)
        history = History.load(lots_table.history)
        assert (history.champion, history.decisions[-1].actor) == (2, "admin")
        assert "Version 1 promoted" in airflow.finished("nightly_second", 1)[0]["note"]
