"""DVC's command line, as rarecast's jobs start it: an Airflow night does so eight times."""

import sys

from rarecast.workspace.tools import collect_garbage_seldom

if __name__ == "__main__":
    collect_garbage_seldom()

    from dvc.cli import main

    sys.exit(main(sys.argv[1:]))
