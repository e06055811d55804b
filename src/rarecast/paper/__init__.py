"""The ensemble paper's method, as published: `preset="paper"`."""
