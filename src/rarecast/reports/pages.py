"""A table's page, and a lone model's."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rarecast.errors import counted, listing
from rarecast.files import write_text
from rarecast.reports.wording import describe_chance, describe_figure

_PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {
    "count": "{:,}".format,
    "figure": lambda value: "–" if value is None else f"{value:z.3f}",
    "percent": lambda share: f"{share:.0%}" if share >= 0.1 else f"{share:.1%}",
    "when": lambda moment: f"{moment[:10]} {moment[11:16]} UTC",
    "counted": counted,
    "listing": listing,
    "describe_chance": describe_chance,
    "describe_figure": describe_figure,
}


def write_table_page(path: Path, **content: Any) -> None:
    write_text(path, _PAGES.get_template("table.html").render(content))


def write_model_page(path: Path, **content: Any) -> None:
    write_text(path, _PAGES.get_template("model.html").render(content))
