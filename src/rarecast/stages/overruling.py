"""A person's say on the champion: `rarecast promote` and `rarecast rollback`."""

from collections.abc import Callable

from rarecast.errors import SettingsError, listing
from rarecast.registry.history import CARD, PIPELINE, Decision, History, Outcome
from rarecast.stages.reporting import write_report
from rarecast.workspace.locks import locked
from rarecast.workspace.paths import Table
from rarecast.workspace.records import actor


def promote_by_hand(table: Table, version: int, note: str) -> Decision:
    def choose(history: History) -> Decision:
        judged = {d.version: d for d in history.decisions if d.version is not None}
        if version not in judged:
            known = (
                f"It has {listing(sorted(judged, reverse=True))}." if judged else "Run: dvc repro"
            )
            raise SettingsError(f"{table.name} has no version {version}. {known}")
        if version == history.champion:
            return judged[version]
        _require_whole(table, history, version)
        last = judged[version]
        said = {"waiting": "Approved.", "promoted": "Restored.", "rolled back": "Restored."}
        judge = "the pipeline" if last.actor == PIPELINE else last.actor
        reason = said.get(last.outcome, f"Promoted although {judge} said: {last.reason}")
        return _by_hand(last, "promoted", f"{note} {reason}")

    return _overrule(table, choose)


def answer(table: Table, version: int, approves: bool, note: str = "", by: str = "") -> Decision:
    """Only while it waits: a late answer must not undo what has been decided since."""

    def choose(history: History) -> Decision:
        if (waiting := history.waiting) is None or waiting.version != version:
            raise SettingsError(f"Version {version} of {table.name} does not wait for approval.")
        if not approves:
            return _by_hand(waiting, "refused", f"{note} Rejected.", by)
        _require_whole(table, history, version)
        return _by_hand(waiting, "promoted", f"{note} Approved.", by)

    return _overrule(table, choose)


def roll_back(table: Table, note: str) -> Decision:
    def choose(history: History) -> Decision:
        gone = (history.champion, *history.withdrawn)
        earlier = [d for d in history.lineage[:-1] if d.version not in gone]
        if history.champion is None or not earlier:
            raise SettingsError(
                f"{table.name} has no earlier champion to go back to. `rarecast models "
                f"{table.name}` lists the versions that can be promoted."
            )
        _require_whole(table, history, earlier[-1].version or 0)
        return _by_hand(
            earlier[-1], "rolled back", f"{note} It replaces version {history.champion}."
        )

    return _overrule(table, choose)


def _overrule(table: Table, choose: Callable[[History], Decision]) -> Decision:
    """It waits for no training. What serves has changed before the registry is even loaded."""
    with locked(table.workspace, f"{table.name}.history"):
        history = History.load(table.history)
        if (decision := choose(history)).version != history.champion:
            history.record(decision)
            history.save(table.history)
        write_report(table)

        from rarecast.stages.mirroring import Mirror
        from rarecast.stages.promote import bring_into_line

        bring_into_line(table, history, Mirror(table))
    return decision


def _by_hand(earlier: Decision, outcome: Outcome, reason: str, by: str = "") -> Decision:
    kept = earlier.model_dump(
        include={"challenger", "version", "auprc", "figures", "files", "task"}
    )
    return Decision(**kept, outcome=outcome, reason=reason.strip(), actor=by or actor())


def _require_whole(table: Table, history: History, version: int) -> None:
    if version in history.withdrawn:
        raise SettingsError(f"Version {version} learned from someone who has been forgotten.")
    if not (table.model(version) / CARD).exists():
        raise SettingsError(f"Version {version}'s files are not in the store. Choose another.")
