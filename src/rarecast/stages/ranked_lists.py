"""Each batch's scores as a spreadsheet for people, riskiest first."""

import pandas as pd
from pyarrow import parquet

from rarecast.reports.spreadsheet import heading, write_csv
from rarecast.store.manifest import Checked
from rarecast.store.opening import stored_definition
from rarecast.store.scores import FEATURE, FOLD, KEPT, ScoredFile, ScoreLog
from rarecast.tables.keys import local_times
from rarecast.workspace.paths import Table


def write_ranked_lists(table: Table, done: ScoreLog) -> None:
    """They are reports: deleted ones come back from the store."""
    for entry in done.readable:
        if entry.scored_at < done.listed_from or (ranked := table.reports / entry.ranked).exists():
            continue
        stored = parquet.ParquetFile(table.scores / entry.stored)
        names = [n for n in stored.schema_arrow.names if n != FOLD and not n.startswith(FEATURE)]
        rows = stored.read(names).to_pandas()
        rows = rows.sort_values("probability", ascending=False, kind="stable")
        place = names.index("model_version") + 1
        rows.insert(place, "threshold", entry.threshold)
        rows.insert(place + 1, "file", pd.Series(entry.file, rows.index, "str"))
        write_csv(ranked, _as_the_files_have_them(table, entry, rows))


def _as_the_files_have_them(table: Table, entry: ScoredFile, rows: pd.DataFrame) -> pd.DataFrame:
    """The id and the kept columns, under their own names, in local time and whole numbers."""
    ids = dict(zip(entry.id_keys(len(entry.id)), entry.id, strict=True))
    kept = {name: name.removeprefix(KEPT) for name in rows if name.startswith(KEPT)}
    own = set(rows).difference(ids, kept)
    zone = stored_definition(Checked.load(table.checked)).timezone
    for name in ids | kept:
        is_date = rows[name].dtype.kind == "M"
        rows[name] = local_times(rows[name], zone) if is_date else rows[name].convert_dtypes()
    headings = {key: heading(name, own, "id") for key, name in ids.items()}
    headings |= {key: heading(name, own, "kept") for key, name in kept.items()}
    return rows.rename(columns=headings)
