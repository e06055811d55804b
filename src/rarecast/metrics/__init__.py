"""Figures for rare events, with intervals and tests that respect groups of rows."""
