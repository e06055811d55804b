"""Reruns of the two papers on any tables: `rarecast study`."""
