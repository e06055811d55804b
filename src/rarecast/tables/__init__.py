"""Reading tables, turning them into numbers, and splitting them without leaks."""
