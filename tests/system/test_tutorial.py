"""docs/tutorial.md, as written: each `sh` block runs, and each `text` block is seen."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack, closing

import pytest
from airflow_api import Airflow
from markdown_it import MarkdownIt
from playwright.sync_api import expect
from receivers import HOST, free_port
from support import REPOSITORY, SCRIPTS, chromium_page, wait_for

pytestmark = pytest.mark.slow

SERVERS = ("serve_forever", "rarecast up")


class Reader(ExitStack):
    """Types into terminals that share one screen. Servers run until the reader leaves."""

    def __init__(self, home):
        super().__init__()
        self.home, self.folder, self.screen, self.servers = home, home, home / "screen", []

    def type(self, commands):
        self.seen = self.screen.stat().st_size if self.screen.exists() else 0
        own = {"HOME": str(self.home), "PATH": f"{SCRIPTS}:{os.environ['PATH']}", "NO_PROXY": HOST}
        with self.screen.open("a") as screen:
            shell = subprocess.Popen(
                ["bash", "-e", "-c", f"trap : TERM\n{commands}\npwd > ~/folder"],
                cwd=self.folder,
                env=os.environ | own,
                stdin=subprocess.DEVNULL,
                stdout=screen,
                stderr=screen,
                start_new_session=True,
            )
        self.callback(stop, shell)
        if any(server in commands for server in SERVERS):
            self.servers.append(shell)
        else:
            assert shell.wait(600) == 0, self.printed()
            self.folder = (self.home / "folder").read_text().strip()

    def printed(self):
        return self.screen.read_bytes()[self.seen :].decode(errors="replace")

    def see(self, promised):
        """These lines in order, among others. `…` is any text, and decimals may differ."""
        lines = [
            re.sub(r"\d+\\\.\d+", r"[\\d.]+", re.escape(line)).replace("…", ".*")
            for line in promised.splitlines()
        ]
        pattern = re.compile("^" + r"\n(?:.*\n)*?".join(lines) + "$", re.MULTILINE)

        def is_shown():
            if pattern.search(self.printed()):
                return True
            may_come = self.servers and all(server.poll() is None for server in self.servers)
            assert may_come, f"The page promises\n{promised}\nbut this came:\n{self.printed()}"
            return False

        wait_for(is_shown, 400)


def stop(shell):
    """Not by Ctrl-C, which the children of a background job ignore. The trap makes bash wait."""
    if shell.poll() is None:
        os.killpg(shell.pid, signal.SIGTERM)
        shell.wait(60)


def look_in_airflow(port, printed):
    password = re.search(r"password +(\S+)", printed)[1]
    with closing(Airflow(f"http://{HOST}:{port}", password)) as airflow, chromium_page() as page:
        run = airflow.finished("nightly_lots", 1)[0]
        assert run["run_type"] == "scheduled"
        assert "Alert lots-1 (drift)" in run["note"]
        train = airflow.get(f"dags/nightly_lots/dagRuns/{run['dag_run_id']}/taskInstances/train")
        assert train["state"] == "skipped"

        airflow.log_in(page)
        for name in ("Home", "Dags"):
            expect(page.get_by_role("link", name=name, exact=True).first).to_be_visible()
        expect(page.get_by_text("Drift in lots.")).to_be_visible()
        page.goto(page.get_by_role("link", name="Report").first.evaluate("link => link.href"))
        expect(page.get_by_text("heat", exact=True).first).to_be_visible()


def test_the_tutorial_leads_from_a_csv_to_a_nightly_alert(tmp_path):
    port = free_port()
    page = (REPOSITORY / "docs" / "tutorial.md").read_text()
    ports = {"8080": port, "8099": free_port()}
    page = re.sub("|".join(ports), lambda found: str(ports[found[0]]), page)
    has_looked = False

    with Reader(tmp_path) as reader:
        for block in MarkdownIt().parse(page):
            if block.type == "fence":
                {"sh": reader.type, "text": reader.see}[block.info](block.content)
            elif "**Drift in lots.**" in block.content:
                look_in_airflow(port, reader.printed())
                has_looked = True

    assert has_looked
