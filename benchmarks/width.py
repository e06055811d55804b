"""Times every command and public call, on a small and a large table that nothing was tuned on.

    python benchmarks/width.py [PATTERN ...] [--size small] [--results FILE] [--keep FOLDER]

A pattern, such as 'rarecast score*' or '*Sampler', picks rows by name. With --results, new figures
replace their rows in FILE, and the tables show all that it holds. Exits 1 if a target is missed,
or if a command or public name has no row.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

import width_commands
from processes import ONE_THREAD, Cost, run
from scoreboard import Scoreboard
from width_calls import CALLS
from width_commands import STEPS

HERE = Path(__file__).resolve().parent
SIZES = {"small": 2000, "large": 200_000}
# On either table.
MOST_CPU_SECONDS = {
    "rarecast --help": 1,
    "rarecast status": 1,
    "dvc repro, idle": 5,
    "rarecast run, idle": 5,
}
MOST_GIB = 2  # of any command


def measure_calls(folder, names):
    command = [sys.executable, HERE / "width_calls.py", folder, *names]
    with subprocess.Popen(command, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE) as child:
        for name, cost in map(json.loads, child.stdout):
            yield name, Cost(*cost)
    if child.returncode:
        sys.exit(1)


def measure(folder, size, patterns):
    def named(rows):
        return [row.name for row in rows if any(fnmatchcase(row.name, p) for p in patterns)]

    folder.mkdir(parents=True)
    run(folder, "python", HERE / "shipments.py", folder, SIZES[size])
    calls = named(call for call in CALLS if size == "small" or not call.small_only)
    return chain(measure_calls(folder, calls), width_commands.measure(folder, named(STEPS)))


def table(heading, rows, results):
    """As Markdown. Wall times are left out, because they depend on what else is running."""
    lines = [
        f"| {heading} | CPU s: small | large | Peak GiB: small | large | Beside | Times that |",
        "|---|--:|--:|--:|--:|---|--:|",
    ]
    for row in rows:
        costs = [results[size].get(row.name) for size in SIZES]
        others = [results[size].get(row.beside) for size in SIZES]
        if any(costs):
            times = [a.cpu / b.cpu for a, b in zip(costs, others, strict=True) if a and b]
            cells = [
                row.name,
                *(_rounded(cost.cpu) if cost else "" for cost in costs),
                *(f"{cost.gib:.2f}" if cost else "" for cost in costs),
                row.beside if times else "",
                ", ".join(map(_rounded, times)),
            ]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _rounded(figure):
    return f"{figure:.0f}" if figure >= 9.95 else f"{round(figure, 3):.2g}"


def judge(results):
    board = Scoreboard()
    for size, costs in results.items():
        for name in sorted(MOST_CPU_SECONDS.keys() & costs.keys()):
            board.at_most(f"{size}, {name}, CPU s", costs[name].cpu, MOST_CPU_SECONDS[name])
        if commands := [step.name for step in STEPS if step.name in costs]:
            largest = max(commands, key=lambda name: costs[name].gib)
            board.at_most(f"{size}, highest peak: {largest}, GiB", costs[largest].gib, MOST_GIB)
    board.exit()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--size", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--results", type=Path, help="a JSON file that keeps the figures")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the workspaces")
    options = parser.parse_args()
    if missing := width_commands.untimed():
        sys.exit(f"Add these commands to width_commands.py: {', '.join(sorted(missing))}.")
    for pattern in options.patterns:
        if not any(fnmatchcase(row.name, pattern) for row in (*CALLS, *STEPS)):
            parser.error(f"No row's name matches {pattern!r}.")

    with tempfile.TemporaryDirectory() as scratch:
        file = options.results or Path(scratch) / "results.json"
        kept = json.loads(file.read_text()) if file.exists() else {}
        results = {s: {name: Cost(*c) for name, c in kept.get(s, {}).items()} for s in SIZES}
        for size in options.size:
            folder = (options.keep or Path(scratch)).resolve() / size
            for name, cost in measure(folder, size, options.patterns):
                figures = f"{cost.cpu:8.3f} CPU s {cost.wall:8.3f} s {cost.gib:5.2f} GiB"
                print(f"{size:<7}{name:<44}{figures}", flush=True)
                results[size][name] = cost
                file.write_text(json.dumps(results, indent=1))
    print("", table("Command", STEPS, results), table("Call", CALLS, results), "", sep="\n\n")
    judge(results)


if __name__ == "__main__":
    main()
