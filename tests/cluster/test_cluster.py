"""The team's stack, on real services. `make test-cluster` installs them."""

import json
import shutil
import subprocess

import httpx
import pandas as pd
import psutil
import pytest
import sqlalchemy
from airflow_api import Airflow
from pandas.testing import assert_frame_equal
from pyarrow import fs
from receivers import HOST
from stack import Stack, compose_config, new_secrets
from support import Site, deliver, kinds, later, lots, scores, shell, wait_for, with_new_cause

from rarecast.registry.history import History

pytestmark = pytest.mark.cluster
TABLES = ("lots", "orders", "wafers")
SECRETS = ["AIRFLOW", "MLFLOW", "POSTGRES", "REDIS", "S3"]


def test_the_compose_file_is_valid_private_and_has_no_default_password(tmp_path):
    variables = new_secrets(tmp_path)

    services = json.loads(compose_config(variables, "--format", "json").stdout)["services"]

    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == [HOST, HOST]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["init"]
    assert "PGPASSWORD" not in services["worker"]["environment"]
    for secret in (*(f"{name}_PASSWORD" for name in SECRETS), "SECRET_KEY", "FERNET_KEY"):
        refused = compose_config(variables | {secret: ""})
        assert refused.returncode
        assert secret in refused.stderr


@pytest.fixture
def stack(site):
    made = Stack(site.root)
    try:
        made.start("postgres", "redis", "s3")
        made.wait("postgres", "redis", "s3")
        yield made
    finally:
        made.close()


def database(stack):
    login = f"rarecast:{stack.variables['POSTGRES_PASSWORD']}"
    return f"{login}@{HOST}:{stack.variables['POSTGRES_PORT']}/postgres"


def bucket(stack, name):
    settings = stack.services["worker"]["environment"]
    store = fs.S3FileSystem(
        access_key=settings["AWS_ACCESS_KEY_ID"],
        secret_key=settings["AWS_SECRET_ACCESS_KEY"],
        endpoint_override=settings["AWS_ENDPOINT_URL"],
        region=settings["AWS_REGION"],
        allow_bucket_creation=True,
    )
    store.create_dir(name)
    return store


def put(store, key, rows):
    with store.open_output_stream(key) as out:
        out.write(rows.to_csv(index=False).encode())


def training(stack):
    for name, process in stack.running.items():
        assert not process.poll(), stack.log(name)

    def is_training(process):
        try:
            return process.cmdline()[-3:-1] == ["stage", "train"] and process.cpu_times().user > 3
        except psutil.NoSuchProcess:
            return False

    return [process for process in stack.processes("gpu-worker") if is_training(process)]


def test_a_laptops_workspace_moves_to_the_cluster_and_survives_a_dead_worker(
    site, stack, tmp_path, request
):
    news = {name: with_new_cause(later(1200, 1000 + place)) for place, name in enumerate(TABLES)}
    for seed, name in enumerate(TABLES):
        site.add(lots(500, seed), name, id="lot")
        site.set('schedule: "0 0 1 1 *"\nwatch: off\nretry_delay: 5s')
        if name == "lots":
            assert site.run()["champion"]["version"] == 1
    laptop = Site(shutil.copytree(site.root, tmp_path / "laptop", symlinks=True))
    for name in TABLES:
        laptop.table = laptop.workspace.table(name)
        laptop.drop("news.csv", news[name])
        laptop.run()

    # One table's rows come as a file, one's from PostgreSQL and one's from S3.
    site.table = site.workspace.table("lots")
    deliver(site, "news.csv", news["lots"])
    site.set("source: {s3: s3://feeds/none/}")
    site.table = site.workspace.table("orders")
    site.set("source: {sql: SELECT * FROM orders, watermark: lot, connection: warehouse}")
    news["orders"].to_sql(
        "orders", sqlalchemy.create_engine(f"postgresql://{database(stack)}"), index=False
    )
    site.table = site.workspace.table("wafers")
    site.set("source: {s3: s3://feeds/wafers/}")
    put(bucket(stack, "feeds"), "feeds/wafers/day=2/news.csv", news["wafers"])

    stack.start("init")
    stack.wait("init")
    stack.start("mlflow", "api-server", "scheduler", "dag-processor", "triggerer")
    stack.wait("mlflow", "api-server")
    stack.start("worker", "gpu-worker", AIRFLOW_CONN_WAREHOUSE=f"postgres://{database(stack)}")
    airflow = Airflow(
        f"http://{HOST}:{stack.variables['AIRFLOW_PORT']}", stack.variables["AIRFLOW_PASSWORD"]
    )

    request.addfinalizer(airflow.close)

    wait_for(lambda: training(stack), 600)
    stack.kill("gpu-worker")
    stack.start("gpu-worker")  # as `restart: unless-stopped` would
    for name in TABLES:
        airflow.finished(f"nightly_{name}", 1, 900)

    stack.wait("scheduler", "dag-processor", "triggerer", "worker", "gpu-worker")
    tasks = airflow.get("dags/~/dagRuns/~/taskInstances?limit=100")["task_instances"]
    assert {task["task_id"] for task in tasks if task["queue"] == "gpu"} == {"augment", "train"}
    assert sorted(task["try_number"] for task in tasks if task["task_id"] == "train") == [1, 1, 2]
    for name in TABLES:
        site.table, laptop.table = site.workspace.table(name), laptop.workspace.table(name)
        ours, theirs = (History.load(place.table.history) for place in (site, laptop))
        assert [(d.version, d.outcome, d.challenger) for d in ours.decisions] == [
            (d.version, d.outcome, d.challenger) for d in theirs.decisions
        ]
        assert ours.champion == theirs.champion == (2 if name == "lots" else 1)
        assert_frame_equal(scores(site, lots(50, 9)), scores(laptop, lots(50, 9)))
        assert kinds(site.status()) == kinds(laptop.status())

    worker = stack.environment("worker")
    load = (
        "import mlflow, pandas; model = mlflow.pyfunc.load_model('models:/wafers@champion');"
        "model.predict(pandas.read_parquet('build/wafers/training.parquet')).to_csv('out.csv');"
        "found = mlflow.search_model_versions();"
        "print(sorted(version.version for version in found if version.name == 'lots'))"
    )
    assert "['1', '2']" in shell(site.root, "python", "-c", load, **worker)
    assert len(pd.read_csv(site.root / "out.csv")) == 1700
    assert httpx.get(worker["MLFLOW_TRACKING_URI"], trust_env=False).status_code == 401
    assert "FAULT" not in shell(site.root, "rarecast", "doctor", **worker)

    subprocess.run(
        ["git", "clone", "-q", "-b", "rarecast/orders/1", site.root, tmp_path / "clone"], check=True
    )
    shutil.copy(site.root / ".dvc" / "config.local", tmp_path / "clone" / ".dvc")
    shell(tmp_path / "clone", "dvc", "pull", "data.dvc", **worker)
    assert len(list((tmp_path / "clone" / "data" / "orders").iterdir())) == 2


def test_s3_objects_and_a_postgres_query_are_each_pulled_once(site, stack):
    settings = stack.services["worker"]["environment"]
    login = f"{settings['AWS_ACCESS_KEY_ID']}:{settings['AWS_SECRET_ACCESS_KEY']}"
    secrets = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "RARECAST_CONN_LAKE": f"aws://{login}@/?endpoint_url={settings['AWS_ENDPOINT_URL']}&region_name=us-east-1",
        "RARECAST_CONN_DB": f"postgresql://{database(stack)}",
    }
    site.add(lots(), "lake", id="lot").set("source: {s3: s3://feeds/lots/, connection: lake}")
    site.shell("rarecast", "watch", "lake", **secrets)
    assert kinds(site.status()) == ["source"]
    store = bucket(stack, "feeds")
    for key, first in {"a/part.csv": 1000, "b/part.csv": 2000, "_temporary/part.csv": 3000}.items():
        put(store, f"feeds/lots/{key}", later(first=first))
    put(store, "feeds/lots-old/part.csv", later(first=4000))

    printed = [site.shell("rarecast", "watch", "lake", **secrets) for _ in range(2)]

    assert ["pulled 2 files" in printed[0], "pulled 0 files" in printed[1]] == [True, True]
    assert (site.status()["rows"], site.status()["alerts"]) == (480, [])

    columns = "lot, heat::numeric, flow, grade, tool, failed::int::bool, at"
    query = f"SELECT {columns} FROM t WHERE tool NOT LIKE '%:x'"
    site.add(lots(), "db", id="lot").set(
        f'source:\n  sql: "{query}"\n  watermark: at\n  connection: db'
    )
    engine, noon = (
        sqlalchemy.create_engine(secrets["RARECAST_CONN_DB"]),
        pd.Timestamp("2024-05-01 12:00Z"),
    )
    for first, minutes in ((1000, 0), (2000, -20)):
        rows = later(first=first).assign(at=noon + pd.Timedelta(minutes=minutes))
        rows.to_sql("t", engine, index=False, if_exists="append")
        assert "pulled 40 rows" in site.shell("rarecast", "watch", "db", **secrets)
    assert (site.status()["rows"], site.status()["alerts"]) == (480, [])
