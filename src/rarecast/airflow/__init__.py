"""Airflow's view of a workspace: its DAGs, its page and banner, and `rarecast up`."""
