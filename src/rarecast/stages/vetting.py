"""A person's say on one file: `rarecast check` and `rarecast accept`."""

from pathlib import Path

from rarecast.errors import DataError, SettingsError, suggestion
from rarecast.files import file_digest
from rarecast.stages.dispatch import run_stage
from rarecast.stages.examining import Examination
from rarecast.stages.intake import reading_rules
from rarecast.stages.reporting import write_report
from rarecast.store.manifest import Checked, CheckedFile, checked_files
from rarecast.workspace.ledger import Admission, Arrival, Ledger, Override
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.records import actor, now
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings


def check_file(table: Table, path: Path) -> CheckedFile:
    """What the next run would say of it. Nothing is written."""
    is_side = table.name not in table.workspace.table_names()
    settings = (SideSettings if is_side else TableSettings).load(table.settings)
    if not path.is_file():
        raise DataError(f"There is no file at {path}. Check the path.")
    with locked(table.workspace, f"{table.name}.store"):
        ledger, checked = Ledger.load(table.ledger), Checked.load(table.checked)
        file = CheckedFile(file=path.name, hash=file_digest(path), part="")
        if stored := next((f for f in checked.accepted if f.hash == file.hash), None):
            return stored.model_copy(update={"notes": [f"It is {stored.file}, which counts once."]})
        is_current = checked.rules == reading_rules(settings)
        arrival = Arrival(file=file.file, hash=file.hash, arrived_at=now())
        today = Admission(at=now(), load=ledger.next_load(False))
        accepted = checked.accepted if is_current else []
        beside = settings.file.labels_among(path.parent.iterdir()).get(path)
        Examination(table, settings, ledger, arrival, accepted, today).run(file, path, beside)
    if not is_current:
        file.notes.append("It was not compared with stored rows, which `dvc repro` must renew.")
    return file


def accept_file(table: Table, name: str, reason: str) -> CheckedFile:
    """Overrule a quarantine. `name` is as `status` gives it, or a path."""
    run_stage("validate", table)
    file = _quarantined(table, name)
    source = Table(table.workspace, file.side or table.name)
    override = Override(by=actor(), at=now(), reason=reason, overruled=str(file.refusal))
    _record(source, file.hash, override)
    run_stage("validate", table)
    after = next(f for f in checked_files(table) if (f.hash, f.side) == (file.hash, file.side))
    if after.refusal:
        _record(source, file.hash, None)
    for stage in ("validate", "features", "monitor"):
        run_stage(stage, table)
    if after.refusal:
        raise DataError(f"No rows can be read from {file.file}. {after.refusal}")
    write_report(table)
    return after


def _quarantined(table: Table, name: str) -> CheckedFile:
    files = {file.file: file for file in checked_files(table) if file.refusal}
    content = file_digest(Path(name)) if Path(name).is_file() else None
    found = files.get(name) or next((f for f in files.values() if f.hash == content), None)
    if found is None and (found := files.get(Path(name).name)) is None:
        hint = suggestion(name, files) if files else "No file is."
        raise SettingsError(f"{name!r} is not quarantined in {table.name}. {hint}")
    return found


def _record(source: Table, content: str, override: Override | None) -> None:
    with locked(source.workspace, f"{source.name}.store"):
        ledger = Ledger.load(source.ledger)
        next(a for a in ledger.arrivals if a.hash == content).override = override
        ledger.save(source.ledger)
