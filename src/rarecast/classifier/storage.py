"""A fitted model on disk: a JSON manifest, NumPy arrays and XGBoost's own format. No pickle.

The manifest names the other files by their hashes and is replaced last, so a save is atomic and
a damaged file is noticed. The stored names are those of the classes below and of their fields:
renaming either changes the format.
"""

import io
import re
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from rarecast.augment.fidelity import Fidelity
from rarecast.augment.verdicts import Selection, Verdict
from rarecast.classifier.preparation import Encoder
from rarecast.classifier.training import Model
from rarecast.errors import DataError
from rarecast.files import atomic, digest, read_json, write_json
from rarecast.models.blend import Blend
from rarecast.models.boosting import Boosted
from rarecast.models.ensemble import Ensemble
from rarecast.models.features import Basis, Columns, Scaler
from rarecast.models.fold_features import FoldFeatures
from rarecast.models.forest import Forest
from rarecast.models.linear import Linear
from rarecast.models.network import Network
from rarecast.models.pairs import Pairs
from rarecast.models.rates import Rates
from rarecast.models.student import Pupil, Student
from rarecast.models.svm import KernelMachine
from rarecast.paper.model import PaperEnsemble, PaperMembers, Scaling, Weighted
from rarecast.paper.network import PaperNetwork
from rarecast.tables.codec import Codec, Column

FORMAT = 2
MANIFEST = "model.json"
_OUR_FILE = re.compile(r"[0-9a-f]{20}\.(npz|ubj)")
_CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        Model, Encoder, Codec, Column, Selection, Verdict, Fidelity,
        Basis, Columns, Scaler, FoldFeatures, Pairs, Rates,
        Ensemble, Blend, Network, Boosted, Forest, KernelMachine, Linear, Student, Pupil,
        PaperEnsemble, Weighted, PaperMembers, Scaling, PaperNetwork,
    )
}  # fmt: skip


def save_state(folder: Path, state: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    written: list[str] = []

    def store(content: bytes, suffix: str) -> str:
        written.append(name := f"{digest(content)}.{suffix}")
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)
        return name

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[key := f"array{len(arrays)}"] = value
            return {"array": key}
        if isinstance(value, xgboost.Booster):
            return {"booster": store(bytes(value.save_raw("ubj")), "ubj")}
        if type(value).__name__ in _CLASSES:
            content = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
            return {"class": type(value).__name__, "fields": content}
        if isinstance(value, dict):
            return {"mapping": {key: plain(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    content = plain(state)
    np.savez(archive := io.BytesIO(), allow_pickle=False, **arrays)
    arrays_file = store(archive.getvalue(), "npz")
    replaced = read_json(folder / MANIFEST).get("files", []) if (folder / MANIFEST).exists() else []
    libraries = {"numpy": np.__version__, "torch": version("torch"), "xgboost": xgboost.__version__}
    write_json(
        folder / MANIFEST,
        {
            "format": FORMAT,
            "libraries": libraries,
            "files": written,
            "arrays": arrays_file,
            "state": content,
        },
    )
    for name in set(replaced) - set(written):
        if _OUR_FILE.fullmatch(name):
            (folder / name).unlink(missing_ok=True)


def load_state(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} holds no {MANIFEST}. Give the folder that `save` wrote.")
    manifest = read_json(folder / MANIFEST)
    if manifest.get("format") not in range(1, FORMAT + 1):
        raise DataError(
            f"{folder} holds a model of format {manifest.get('format')}, and this rarecast reads "
            f"formats up to {FORMAT}. Upgrade rarecast."
        )

    def fetch(name: str) -> bytes:
        path = folder / name
        if not path.is_file() or digest(content := path.read_bytes()) != path.stem:
            raise DataError(f"{path} is missing or damaged. Restore it, or fit the model again.")
        return content

    arrays = np.load(io.BytesIO(fetch(manifest["arrays"])), allow_pickle=False)

    def built(value: Any) -> Any:
        match value:
            case {"array": key}:
                return arrays[key]
            case {"booster": name}:
                return _booster(fetch(name), folder, manifest["libraries"]["xgboost"])
            case {"class": name, "fields": content}:
                return _CLASSES[name](**{key: built(item) for key, item in content.items()})
            case {"mapping": content}:
                return {key: built(item) for key, item in content.items()}
            case list():
                return [built(item) for item in value]
        return value

    return dict(built(manifest["state"]))


def _booster(content: bytes, folder: Path, saved_by: str) -> xgboost.Booster:
    try:
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(content))
    except xgboost.core.XGBoostError:
        raise DataError(
            f"{folder} was saved with XGBoost {saved_by}, and {xgboost.__version__} cannot read "
            "it. Install that version, or fit the model again."
        ) from None
