"""A table's page, a lone model's, a study's, the index of all tables, and the page in Airflow."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rarecast.errors import counted, listing
from rarecast.files import write_text
from rarecast.reports import charts
from rarecast.reports.wording import (
    describe_baseline,
    describe_chance,
    describe_figure,
    describe_outcome,
)
from rarecast.workspace.records import spoken

_PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.globals |= {"charts": charts, "zip": zip}
_PAGES.filters |= {
    "count": "{:,}".format,
    "figure": lambda value: "–" if value is None else f"{value:z.3f}",
    "percent": lambda share: (
        f"{share:.{0 if share >= 0.1 or not share else 1 if share >= 0.01 else 2}%}"
    ),
    "when": spoken,
    "counted": counted,
    "listing": listing,
    "describe_baseline": describe_baseline,
    "describe_outcome": describe_outcome,
    "describe_chance": describe_chance,
    "describe_figure": describe_figure,
}


def render_page(template: str, **content: Any) -> str:
    return _PAGES.get_template(f"{template}.html").render(content)


def write_page(path: Path, template: str, **content: Any) -> None:
    write_text(path, render_page(template, **content))
