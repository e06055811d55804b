"""Three simulated tables. No value in them comes from a real plant, bank or patient."""
