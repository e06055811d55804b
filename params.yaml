# The tables that `dvc repro` runs.
tables:
  - plant
  - finance
  - clinical
