"""The DVC stages, and the commands' other jobs: each reads, calls the library, and writes."""
