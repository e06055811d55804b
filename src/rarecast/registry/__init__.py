"""Model versions: who is champion, why, and their copies in MLflow."""
