"""Airflow's DAGs for each table of the workspace that holds this folder."""

from pathlib import Path

from rarecast.airflow.nightly import nightly_dags

# This schedule is for tables whose files set none.
globals().update(nightly_dags(Path(__file__).resolve().parents[1], schedule="0 2 * * *"))
