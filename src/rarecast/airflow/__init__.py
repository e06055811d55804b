"""Airflow's view of a workspace: wiring only."""
