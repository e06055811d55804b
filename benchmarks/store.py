"""Time validation and the feature store, beside Great Expectations and Feast.

    RARECAST_DATA=... python benchmarks/store.py [PYTHON_WITH_FEAST]

Exits 1 if a target is missed.
"""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from processes import run
from public_tables import load
from scoreboard import Scoreboard

from rarecast.stages.adding import add_table
from rarecast.stages.dispatch import run_stage
from rarecast.store.alerts import Monitoring
from rarecast.store.manifest import Checked, Contents
from rarecast.validation.drafting import Wishes
from rarecast.workspace.paths import Table
from rarecast.workspace.scaffold import create_workspace

START = pd.Timestamp("2024-01-01")
JOIN = "features:\n- {join: cards, by: card, time: updated}\n"
WINDOW = "- {window: 30d, by: card, column: amount, stats: [count, sum, std, distinct]}\n"


def new_table(scratch, rows, **wishes):
    root = Path(tempfile.mkdtemp(dir=scratch))
    suffix = "parquet" if len(rows) > 100_000 else "csv"
    getattr(rows, f"to_{suffix}")(first := root / f"first.{suffix}", index=False)
    table = Table(create_workspace(root / "site"), "t")
    add_table(table, first, Wishes("label", **wishes))
    return table


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def validation(scratch, board):
    import great_expectations as gx

    rows = load("secom").drop(columns="time", errors="ignore")
    table = new_table(scratch, rows)
    ours = cpu_seconds(lambda: run_stage("validate", table))

    kinds = gx.expectations
    suite = gx.ExpectationSuite(
        name="per column",
        expectations=[
            expectation
            for name, values in rows.items()
            for expectation in (
                kinds.ExpectColumnToExist(column=name),
                kinds.ExpectColumnValuesToNotBeNull(column=name, mostly=0.05),
                kinds.ExpectColumnValuesToBeBetween(
                    column=name, min_value=values.min(), max_value=values.max()
                ),
            )
        ],
    )
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("peer").add_dataframe_asset("secom")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": rows})
    theirs = cpu_seconds(lambda: batch.validate(suite))
    board.note("SECOM, read, validated and stored, CPU s", ours)
    board.note("SECOM in memory, three expectations a column, CPU s", theirs)
    board.at_least("  their time over ours", theirs / ours, 10)
    table.checked.unlink()
    board.note("SECOM, the validate command with its imports, s", stage(table, "validate").wall)


def stage(table, name):
    return run(table.workspace.root, "rarecast", "stage", name, table.name)


def payments_and_cards():
    rng = np.random.default_rng(0)

    def rows(count, time_name):
        seconds = rng.choice(365 * 86_400, count, replace=False)
        card = rng.integers(100_000, size=count)
        return pd.DataFrame({"card": card, time_name: START + pd.to_timedelta(seconds, "s")})

    payments, cards = rows(1_000_000, "at"), rows(5_000_000, "updated")
    payments["amount"] = rng.lognormal(3, 1, len(payments)).round(2)
    payments["label"] = (rng.random(len(payments)) < 0.01).astype(int)
    return payments, cards.assign(limit=rng.random(len(cards)), balance=rng.random(len(cards)))


def join(scratch, board, feast):
    payments, cards = payments_and_cards()
    table = new_table(scratch, payments, entity="card", time="at")
    (folder := table.data.with_name("cards")).mkdir()
    cards.to_parquet(folder / "cards.parquet")
    expected = pd.merge_asof(
        payments.sort_values("at"),
        cards.sort_values("updated"),
        left_on="at",
        right_on="updated",
        by="card",
    )["limit"].sum()
    settings = table.settings.read_text()
    table.settings.write_text(settings + JOIN)
    _, seconds, gib = stage(table, "validate")
    board.note(f"1M and 5M rows, validate, s (peak {gib:.2f} GiB)", seconds)

    cpu, seconds, gib = stage(table, "features")
    assert np.isclose(pd.read_parquet(table.training)["limit"].sum(), expected, rtol=1e-12)
    board.at_most(
        f"their join, the whole features command, CPU s ({seconds:.1f} s on the clock)", cpu, 36 / 5
    )
    board.at_most("  peak GiB", gib, 1.5)
    if feast:
        payments.to_parquet(scratch / "payments.parquet")
        script = Path(__file__).with_name("feast_join.py")
        theirs, seconds, gib = run(
            scratch, feast, script, "payments.parquet", folder / "cards.parquet", expected
        )
        board.note(f"  Feast, CPU s ({seconds:.1f} s on the clock, peak {gib:.2f} GiB)", theirs)
        board.at_least("  its time over ours", theirs / cpu, 5)

    table.settings.write_text(f"{settings}features:\n{WINDOW}")
    stage(table, "validate")
    _, seconds, gib = stage(table, "features")
    board.note(f"four statistics of a 30-day window on 1M rows, s (peak {gib:.2f} GiB)", seconds)


def one_more_file(scratch, board, count, columns):
    def day(number):
        rng = np.random.default_rng(number)
        rows = pd.DataFrame(rng.normal(size=(count, columns)).round(3)).add_prefix("x")
        seconds = np.sort(rng.integers(86_400, size=count)) + number * 86_400
        keys = {
            "id": [f"{number}-{n}" for n in range(count)],
            "at": START + pd.to_timedelta(seconds, "s"),
        }
        return pd.concat([pd.DataFrame(keys), rows], axis=1).assign(
            label=np.arange(count) % 20 == 0
        )

    table, costs = new_table(scratch, day(0), id="id", time="at"), {}
    for stored in (3, 365):
        for number in range(len(list(table.data.iterdir())), stored):
            day(number).to_csv(table.data / f"{number}.csv", index=False)
        run(table.workspace.root, "dvc", "repro", "features@t")
        # The backlog's own drift tests are no part of the measure, and take minutes.
        Monitoring(judged=Contents.load(table.contents).hashes).save(table.monitoring)
        times = []
        for number in range(stored, stored + 3):
            day(number).to_csv(table.data / f"{number}.csv", index=False)
            times.append(run(table.workspace.root, "dvc", "repro", "monitor@t").cpu)
        costs[stored] = np.median(times)
    name = f"a new file of {count:,} by {columns}: {costs[3]:.1f} CPU s after 3 files"
    board.at_most(f"{name}, {costs[365]:.1f} CPU s after 365; ratio", costs[365] / costs[3], 1.3)


def needless_alerts(scratch, board):
    """A real table, shuffled and dealt out, has nothing odd in any file."""
    files = flagged = held = 0
    for name in ("secom", "framingham", "credit_default", "polish_bankruptcy", "ai4i", "thyroid"):
        rows = load(name).drop(columns="time", errors="ignore").sample(frac=1, random_state=0)
        table = new_table(scratch, rows[: len(rows) // 2])
        run_stage("validate", table)
        for number, places in enumerate(np.array_split(range(len(rows) // 2, len(rows)), 15)):
            rows.iloc[places].to_csv(table.data / f"{number}.csv", index=False)
            run_stage("validate", table)
        later = Checked.load(table.checked).files[1:]
        odd = [oddity.kind for file in later for oddity in file.oddities]
        print(f"  {name}: {odd}")
        files, flagged = files + len(later), flagged + sum(bool(file.oddities) for file in later)
        held += sum(bool(file.refusal) for file in later)
    board.note(f"of {files} ordinary files, with an alert", flagged)
    board.at_most("  quarantined", held, 0)


def main():
    logging.disable(logging.INFO)
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        validation(Path(folder), board)
        needless_alerts(Path(folder), board)
        join(Path(folder), board, next(iter(sys.argv[1:]), None))
        one_more_file(Path(folder), board, 40, 590)
        one_more_file(Path(folder), board, 2000, 30)
    board.exit()


if __name__ == "__main__":
    main()
