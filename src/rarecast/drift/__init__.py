"""Whether a batch still looks like its reference."""
