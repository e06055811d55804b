"""A running Airflow, through its REST API and its login page."""

import httpx
from playwright.sync_api import expect
from support import wait_for


class Airflow:
    def __init__(self, address, password):
        self.address, self.password = address, password
        self.client = httpx.Client(base_url=address, trust_env=False, timeout=60)
        login = self.client.post("/auth/token", json={"username": "admin", "password": password})
        self.client.headers["Authorization"] = f"Bearer {login.json()['access_token']}"

    def close(self):
        self.client.close()

    def get(self, path):
        return self.client.get(f"/api/v2/{path}").json()

    def runs(self, dag):
        return self.get(f"dags/{dag}/dagRuns?order_by=id").get("dag_runs", [])

    def finished(self, dag, count, seconds=400):
        def done():
            runs = self.runs(dag)
            assert "failed" not in [run["state"] for run in runs], runs
            return sum(run["state"] == "success" for run in runs) >= count and runs

        return wait_for(done, seconds, pause=1)

    def trigger(self, dag):
        started = self.client.post(f"/api/v2/dags/{dag}/dagRuns", json={"logical_date": None})
        started.raise_for_status()

    def log_in(self, page):
        page.goto(self.address)
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(self.password)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("link", name="rarecast")).to_be_visible()
