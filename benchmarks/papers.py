"""Runs `rarecast study` on the papers' own tables, with the seeds of docs/reproduction.md.

    RARECAST_DATA=... python benchmarks/papers.py FOLDER [STUDY...]

A run that was stopped goes on. papers_report.py then sets the results beside the published ones.
"""

import subprocess
import sys
from pathlib import Path

from paper_tables import GENERATOR_TABLES, paper_table

# By folder: the study, its tables, its seeds, and further options.
STUDIES = {
    "small": ("ensemble", ["secom", "thyroid"], 1, []),
    "cards": ("ensemble", ["card_subset"], 1, ["--no-ablations"]),
    "credit": ("ensemble", ["credit_default"], 1, ["--no-ablations", "--standardise"]),
    "clinical": ("generators", GENERATOR_TABLES, 1, ["--keep", "M"]),
}


def run(folder, name):
    study, tables, seeds, options = STUDIES[name]
    files = [folder / f"{table}.parquet" for table in tables]
    for file in files:
        paper_table(file.stem).to_parquet(file, index=False)
    command = [sys.executable, "-m", "rarecast", "study", study, *files, "--plain-splits", *options]
    event = ["--label", "label", "--positive", "1"]
    subprocess.run([*command, *event, "--seeds", str(seeds), "-o", folder / name], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or STUDIES:
        run(Path(sys.argv[1]), name)
