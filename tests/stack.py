"""docker/compose.yaml's services as local processes, with its commands, settings and checks."""

import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from dotenv import dotenv_values
from receivers import HOST
from support import REPOSITORY, SCRIPTS, wait_for

SERVICES = Path(os.environ.get("SERVICES", REPOSITORY / ".services" / "bin"))
COMPOSE = [SERVICES / "docker-compose", "-f", REPOSITORY / "docker" / "compose.yaml"]


def compose_config(variables, *more):
    command = [*COMPOSE, "--env-file", os.devnull, "--profile", "gpu", "config", *more]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def new_secrets(workspace):
    made = subprocess.check_output([REPOSITORY / "docker" / "new-env", workspace], text=True)
    with tempfile.NamedTemporaryFile("w") as file:
        Path(file.name).write_text(made)
        return dict(dotenv_values(file.name))


def quiet_ports(count):
    """Below those that the system hands out, as some wait a minute before they are used."""
    found = []
    for port in random.sample(range(12_000, 22_000), 1000):
        # SeaweedFS also takes the port 10,000 above each.
        with (
            suppress(OSError),
            socket.create_server((HOST, port)),
            socket.create_server((HOST, port + 10_000)),
        ):
            found.append(port)
        if len(found) == count:
            break
    return found


class Stack:
    def __init__(self, workspace):
        # Not under pytest's folder, which PostgreSQL's own user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="stack-"))
        self.folder.chmod(0o755)
        (self.folder / "s3").mkdir()
        names = ("POSTGRES", "REDIS", "S3", "MLFLOW", "AIRFLOW")
        *ports, master, volume, filer = quiet_ports(len(names) + 3)
        self.variables = new_secrets(workspace) | {
            f"{n}_PORT": str(p) for n, p in zip(names, ports, strict=True)
        }
        self.variables |= {f"{name}_HOST": HOST for name in (*names, "API")}
        self.variables |= {
            "LISTEN": HOST,
            "MOUNT": str(workspace),
            "SERVICE_HOME": str(self.folder),
            "S3_FOLDER": str(self.folder / "s3"),
            "WORKER_QUEUES": "default",
            "WORKER_SLOTS": "3",
            "NIGHTS_AT_ONCE": "2",
            "WORKER_TIMEOUT": "45",
        }
        printed = compose_config(self.variables, "--format", "json").stdout
        self.services = json.loads(printed.replace("$$", "$"))["services"]
        # What the images' own entry points see to, and ports that containers need not choose.
        self.services["postgres"]["command"] += ["-D", self.folder / "postgres", "-k", ""]
        self.services["s3"]["command"].insert(0, "weed")
        self.services["s3"]["command"] += [
            f"-{part}.port={port}"
            for part, port in {"master": master, "volume": volume, "filer": filer}.items()
        ]
        self.running = {}

    def environment(self, name, **more):
        path = os.pathsep.join([str(SCRIPTS), str(SERVICES), os.defpath])
        own = {"PATH": path, "STACK_SERVICE": f"{self.folder}/{name}", "SPT_NOENV": "1"}
        return own | self.services[name].get("environment", {}) | more

    def start(self, *names, **more):
        for name in names:
            service, options = self.services[name], {}
            if name == "postgres":
                options = self._make_database(service)
            with (self.folder / f"{name}.log").open("a") as log:
                self.running[name] = subprocess.Popen(
                    service["command"],
                    cwd=service.get("working_dir", self.folder),
                    env=self.environment(name, **more),
                    stdout=log,
                    stderr=log,
                    **options,
                )

    def wait(self, *names):
        for name in names:
            if name == "init":
                assert self.running[name].wait(300) == 0, self.log(name)
            else:
                # A check starts Airflow's command line, which takes a core from the services.
                wait_for(lambda name=name: self.is_healthy(name), 300, pause=2)

    def is_healthy(self, name):
        assert self.running[name].poll() is None, self.log(name)
        _, *check = self.services[name]["healthcheck"]["test"]
        done = subprocess.run(
            check, env=self.environment(name), cwd=self.folder, capture_output=True
        )
        return done.returncode == 0

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()[-5000:]

    def processes(self, name):
        mark = f"{self.folder}/{name}"
        found = psutil.process_iter(["environ"])
        marked = {p for p in found if (p.info["environ"] or {}).get("STACK_SERVICE") == mark}
        with suppress(psutil.NoSuchProcess):
            if self.running[name].poll() is None:
                head = psutil.Process(self.running[name].pid)
                marked |= {head, *head.children(recursive=True)}
        return marked

    def kill(self, name):
        """As if its machine had lost power."""
        for process in self.processes(name):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.running[name].wait()

    def close(self):
        for name in reversed(self.running):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _make_database(self, service):
        options, folder, programs = {}, self.folder / "postgres", SERVICES
        folder.mkdir()
        settings = service["environment"]
        (password := self.folder / "password").write_text(settings["POSTGRES_PASSWORD"])
        # PostgreSQL refuses to run as root, and another user may be kept out of the checkout.
        if os.geteuid() == 0:
            shutil.chown(folder, options.setdefault("user", "nobody"))
            if not all(above.stat().st_mode & 0o001 for above in SERVICES.parents):
                programs = shutil.copytree(SERVICES.parent, self.folder / "copy", True) / "bin"
        service["command"][0] = programs / "postgres"
        command = [programs / "initdb", "-U", settings["POSTGRES_USER"], "-A", "scram-sha-256"]
        command += ["-E", "UTF8", "--no-sync", "--pwfile", password, folder]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **options)
        return options
