"""One Airflow DAG, nightly_<table>, for each table of the workspace that holds this folder."""

from pathlib import Path

from rarecast.airflow.nightly import nightly_dags

globals().update(nightly_dags(Path(__file__).resolve().parents[1], schedule="0 2 * * *"))
