"""Brings new rows from a database or an S3 prefix into a table's inbox."""
