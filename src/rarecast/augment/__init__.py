"""Synthetic events: generators, their fidelity, and the choice among them."""
