"""Prints each measure beside its target as it comes in."""

import sys


class Scoreboard:
    def __init__(self):
        self.missed = 0

    def note(self, measure, value, verdict=""):
        print(f"{measure:<66}{value:>10.4g}  {verdict}".rstrip(), flush=True)

    def at_most(self, measure, value, target):
        self._judge(measure, value, f"at most {target:.4g}", value <= target)

    def at_least(self, measure, value, target):
        self._judge(measure, value, f"at least {target:.4g}", value >= target)

    def _judge(self, measure, value, target, met):
        self.missed += not met
        self.note(measure, value, f"{target}: {'met' if met else 'MISSED'}")

    def exit(self):
        sys.exit(1 if self.missed else 0)
