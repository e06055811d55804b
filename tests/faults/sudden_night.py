"""Runs a night over and over, each time until just after a write that it has not yet died at.

    python sudden_night.py kill|full

Prints each fault. Every attempt is a fork of this process, which spares it the imports.
"""

import errno
import json
import os
import re
import signal
import sys
from importlib import import_module
from pathlib import Path

from support import Site

from rarecast.files import read_json
from rarecast.registry.history import History
from rarecast.registry.mlflow_registry import Registry
from rarecast.stages.inbox import empty_inbox
from rarecast.store.seals import damaged

for name in (
    "validate",
    "examining",
    "features",
    "monitor",
    "augment",
    "train",
    "promote",
    "score",
):
    import_module(f"rarecast.stages.{name}")

site = Site(Path.cwd())
table = site.table = site.workspace.table("lots")
seen = site.root.parent / "seen.json"
seen.write_text("[]")


def fault(step):
    # Which of a model's many files it was makes no difference.
    step = re.sub(r"[0-9a-f]{20}", "*", step)
    if step not in (past := read_json(seen)):
        seen.write_text(json.dumps([*past, step]))
        if sys.argv[1] == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def after(owner, method, name):
    real = getattr(owner, method)

    def faulty(*arguments, **options):
        result = real(*arguments, **options)
        if step := name(*arguments):
            fault(step)
        return result

    setattr(owner, method, faulty)


def attempt():
    def written(_, target):
        # DVC deletes a pure stage's outputs first, so how far it came does not matter.
        is_ours = target.is_relative_to(site.root) and not target.is_relative_to(table.challenger)
        return is_ours and table.shown(target)

    after(Path, "replace", written)
    for method in ("register", "point_alias", "note"):
        after(Registry, method, lambda *_, method=method: f"registry: {method}")
    try:
        empty_inbox(table)
        site.run()
    except OSError as error:
        os._exit(errno.ENOSPC if error.errno == errno.ENOSPC else 1)
    os._exit(0)


while True:
    faults = len(read_json(seen))
    if not (child := os.fork()):
        attempt()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, errno.ENOSPC, -signal.SIGKILL), code
    champion = table.model(History.load(table.history).champion)
    assert (champion / "model" / "model.json").exists()
    assert not damaged(champion, thorough=True)
    if not code and len(read_json(seen)) == faults:
        break
print(*read_json(seen), sep="\n")
