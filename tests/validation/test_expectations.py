import subprocess
import sys

from rarecast.validation.expectations import Rule, broken_rules


def test_only_the_columns_over_a_rules_limit_break_it():
    rules = [
        Rule({"heat": 0, "flow": 0}, 0, lambda names: f"absent: {names}"),
        Rule({"heat": 3, "flow": 4, "site": 0}, 3, lambda names: f"unreadable: {names}"),
    ]

    assert broken_rules(rules) == ["unreadable: ['flow']"]


def test_a_faultless_file_does_not_wait_for_great_expectations(tmp_path):
    (file := tmp_path / "lots.csv").write_text(
        "heat,failed\n" + "".join(f"{n % 7}.5,{int(n % 5 == 0)}\n" for n in range(100))
    )
    script = f"""
import sys
from pathlib import Path
from rarecast.stages.first_file import read_first_file
from rarecast.validation.drafting import Wishes

read_first_file(Path({str(file)!r}), Wishes("failed"))
assert "great_expectations" not in sys.modules
"""

    subprocess.run([sys.executable, "-c", script], check=True)
