"""Seeded simulations with the troubles of real tables. Day 0 is each table's history."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from rarecast.validation.drafting import Wishes

HISTORY_ENDS = pd.Timestamp("2026-03-01")
UNLABELLED_EVERY = 3  # of a later day's rows, these come without a label
_SENSORS = 240
_SHIFTED, _STOPPED = slice(10, 22), 30
_CARDS = 4000


@dataclass(frozen=True)
class Simulator:
    rows: Callable[[int, bool], pd.DataFrame]  # given the day, and whether things have changed
    wishes: Wishes
    features: str = ""  # for the table's file
    sides: dict[str, Callable[[int], pd.DataFrame]] = field(default_factory=dict)


def _times(rng: np.random.Generator, count: int, day: int, history_days: int) -> pd.DatetimeIndex:
    first, days = (day - 1, 1) if day else (-history_days, history_days)
    seconds = np.sort(rng.integers(first * 86_400, (first + days) * 86_400, count))
    return HISTORY_ENDS + pd.to_timedelta(seconds, unit="s")


def _ids(prefix: str, day: int, count: int) -> list[str]:
    return [f"{prefix}{day:03d}{number:05d}" for number in range(count)]


def plant(day: int, drift: bool) -> pd.DataFrame:
    """Wide, with patchy, constant and dead sensors. Drift: a chamber is serviced."""
    rng, machine = np.random.default_rng([1, day]), np.random.default_rng(1)
    count = 120 if day else 1500
    signal = rng.normal(size=(count, 12)) @ machine.normal(0, 0.17, (12, _SENSORS))
    signal += rng.normal(0, 0.8, signal.shape)
    tool = rng.choice(["A", "B", "C", "D"], count)
    risk = (
        -4.7 + 1.3 * signal[:, 2] - signal[:, 40] + 0.5 * signal[:, 77] ** 2 + 0.8 * (tool == "C")
    )
    failed = rng.random(count) < expit(risk)

    if drift:
        signal[:, _SHIFTED] += 1.8
        signal[:, _STOPPED] = np.nan
    readings = (
        machine.uniform(5, 300, _SENSORS) + signal * machine.uniform(0.1, 5, _SENSORS)
    ).round(2)
    readings[:, 200:225][rng.random((count, 25)) < 0.4] = np.nan
    readings[:, 225:233] = 100.0
    readings[:, 233:] = np.nan
    lots = {
        "lot_id": _ids("L", day, count),
        "started_at": _times(rng, count, day, 30),
        "tool": tool,
    }
    sensors = {f"s{number}": values for number, values in enumerate(readings.T, 1)}
    return pd.DataFrame(lots | sensors | {"failed": failed.astype(int)})


def cards(day: int) -> pd.DataFrame:
    """A side table. Each day some cards are put on watch or taken off, and that is known later."""
    rng = np.random.default_rng([4, day])
    count = 30 if day else 400
    updated_at = _times(rng, count, day, 14)
    changes = pd.DataFrame(
        {
            "card": rng.choice(_CARDS, count, replace=False),
            "updated_at": updated_at,
            "loaded_at": updated_at + pd.to_timedelta(rng.integers(1, 7, count), unit="h"),
            "on_watch": rng.choice(["yes", "no"], count, p=[0.7, 0.3]),
        }
    )
    if not day:
        opening = HISTORY_ENDS - pd.Timedelta(days=30)
        everyone = {"card": range(_CARDS), "updated_at": opening, "loaded_at": opening}
        changes = pd.concat([pd.DataFrame(everyone | {"on_watch": "no"}), changes])
    limits = np.random.default_rng(4).choice([500, 1500, 5000], _CARDS)
    card = changes.pop("card")
    changes.insert(0, "card_id", [f"{number:06d}" for number in card])
    return changes.assign(credit_limit=limits[card]).reset_index(drop=True)


def finance(day: int, drift: bool) -> pd.DataFrame:
    """Under 1% fraud, on cards that recur. Drift: a new scheme that looks like small purchases."""
    rng, bank = np.random.default_rng([2, day]), np.random.default_rng(2)
    count = 3000 if day else 40_000
    card = rng.integers(_CARDS, size=count)
    paid_at = _times(rng, count, day, 14)
    merchants = ["grocery", "fuel", "restaurant", "travel", "electronics", "gaming"]
    rows = pd.DataFrame(
        {
            "payment_id": _ids("P", day, count),
            "card_id": [f"{number:06d}" for number in card],
            "paid_at": paid_at,
            "amount": rng.lognormal(bank.normal(3.3, 0.5, _CARDS)[card], 0.9).round(2),
            "merchant": rng.choice(merchants, count, p=[0.35, 0.2, 0.2, 0.1, 0.1, 0.05]),
            "online": rng.choice(["yes", "no"], count, p=[0.3, 0.7]),
            "km_from_home": rng.lognormal(2, 1.4, count).round(1),
            "hour": paid_at.hour,
            "card_age_days": bank.integers(10, 2500, _CARDS)[card],
            "failed_logins": rng.poisson(0.15, count),
            "device_trust": np.where(
                rng.random(count) < 0.2, np.nan, rng.beta(5, 2, count).round(3)
            ),
        }
    )
    online = rows["online"] == "yes"
    states = pd.concat(map(cards, range(day + 1))).sort_values("updated_at", kind="stable")
    state = pd.merge_asof(rows, states, left_on="paid_at", right_on="updated_at", by="card_id")
    risk = (
        -14.8
        + 1.2 * np.log(rows["amount"])
        + 0.9 * np.log1p(rows["km_from_home"])
        + online * (1.5 + 2 * rows["merchant"].isin(["electronics", "gaming"]))
        + 1.8 * rows["failed_logins"]
        + 1.5 * (rows["hour"] < 5)
        + 1.5 * (state["on_watch"] == "yes")
        - 5 * (rows["device_trust"].fillna(0.7) - 0.7)
    )
    rows["fraud"] = (rng.random(count) < expit(risk)).astype(int)
    if drift:
        # Only among the rows that come labelled, so that a day's late labels never depend on it.
        scheme = rng.choice(rows.index[rows.index % UNLABELLED_EVERY > 0], 70, replace=False)
        rows.loc[scheme, ["merchant", "online", "fraud"]] = ["fuel", "yes", 1]
        rows.loc[scheme, "amount"] = rng.uniform(0.5, 1.5, len(scheme)).round(2)
    return rows


def clinical(day: int, drift: bool) -> pd.DataFrame:
    """Small, mixed, with repeat patients. On day 1 a second site sends its records."""
    rng = np.random.default_rng([3, day])
    count = {0: 600, 1: 4500}.get(day, 120)
    patient = rng.integers(count // 2, size=count)

    def trait(values: np.ndarray) -> np.ndarray:
        return values[patient]

    age = trait(rng.normal(66, 14, count).clip(18, 98).astype(int))
    diabetes, frailty = trait(rng.random(count) < 0.3), trait(rng.normal(0, 0.3, count))
    ward = rng.choice(["cardiology", "medicine", "surgery", "renal"], count)
    sodium, creatinine = rng.normal(139, 4, count), rng.lognormal(0, 0.4, count)
    stay, medicines = rng.poisson(4, count) + 1, rng.poisson(7, count)
    risk = (
        -4.6
        + frailty
        + 0.05 * (age - 66)
        + 0.04 * (sodium - 139) ** 2
        + 3 * diabetes * (creatinine > 1.15)
        + 0.7 * (ward == "surgery") * (stay - 4)
        + 0.45 * (ward == "cardiology") * (medicines - 6)
    )
    return pd.DataFrame(
        {
            "admission_id": _ids("A", day, count),
            "patient_id": [f"{day:03d}{number:04d}" for number in patient],
            "age": age,
            "sex": trait(rng.choice(["F", "M"], count)),
            "ward": ward,
            "diabetes": diabetes,
            "smoker": trait(rng.choice(["never", "former", "current", ""], count)),
            "days_in_hospital": stay,
            "medicines": medicines,
            "sodium": sodium.round(),
            "creatinine": creatinine.round(2),
            "haemoglobin": rng.normal(13, 1.8, count).round(1),
            "troponin": np.where(
                ward == "cardiology", rng.lognormal(2.5, 1, count).round(), np.nan
            ),
            "readmitted": np.where(rng.random(count) < expit(risk), "yes", "no"),
        }
    )


_FINANCE_FEATURES = """
features:
  - join: cards  # a side table: the files in data/cards/
    by: card_id
    time: updated_at  # when a value became true
    available_at: loaded_at  # when it became known
  - window: 7d  # earlier rows only
    by: card_id
    column: amount
    stats: [count, sum]
"""

SIMULATORS = {
    "plant": Simulator(plant, Wishes("failed", id="lot_id", time="started_at")),
    "finance": Simulator(
        finance,
        Wishes("fraud", id="payment_id", entity="card_id", time="paid_at"),
        _FINANCE_FEATURES,
        {"cards": cards},
    ),
    "clinical": Simulator(clinical, Wishes("readmitted", id="admission_id", entity="patient_id")),
}
