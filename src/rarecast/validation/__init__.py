"""Drafts a table's settings from its first file, and checks every file against them."""
