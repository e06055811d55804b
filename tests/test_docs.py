"""The docs name all that a user can type or call, and their links lead somewhere."""

import inspect
import re
from dataclasses import fields
from typing import get_args

import pytest
from markdown_it import MarkdownIt
from pydantic import BaseModel
from support import REPOSITORY
from typer.main import get_command

import rarecast
from rarecast.augment.fidelity import Fidelity
from rarecast.augment.verdicts import Verdict
from rarecast.classifier.evaluation import Evaluation, Figure
from rarecast.classifier.options import Augmentation
from rarecast.cli import app
from rarecast.drift.findings import Drift, Finding
from rarecast.store.alerts import AlertKind
from rarecast.tables import limits
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import SideSettings

DOCS = REPOSITORY / "docs"
PAGES = sorted([*REPOSITORY.glob("*.md"), *DOCS.glob("*.md")])
# rarecast and docker/compose.yaml set these for their own processes.
INTERNAL_VARIABLES = {"RARECAST_RUNNER", "RARECAST_FAULT_FILE", "RARECAST_UP", "RARECAST_BUCKET"}


def text_of(*names):
    return "\n".join((DOCS / f"{name}.md").read_text() for name in names)


def inlines(text):
    return [child for block in MarkdownIt().parse(text) for child in block.children or ()]


def code_words(text):
    """The words that it sets as code, outside examples."""
    code = " ".join(token.content for token in inlines(text) if token.type == "code_inline")
    return set(re.findall(r"[\w-]+", code))


def anchors(page):
    blocks = MarkdownIt().parse(page.read_text())
    titles = [blocks[at + 1].content for at, b in enumerate(blocks) if b.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(group=None, name="rarecast"):
    for word, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} {word}")
        elif not command.hidden:
            yield f"{name} {word}", command


def settings(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield name
            yield from settings(field.annotation)
    for part in get_args(kind):
        yield from settings(part)


def choices(kind):
    return {kind} if isinstance(kind, str) else set().union(*map(choices, get_args(kind)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    broken = []
    for token in inlines(page.read_text()):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)

    assert broken == []


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text()

    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name}) |" not in readme] == []


@pytest.mark.parametrize(("name", "command"), list(commands()), ids=[n for n, _ in commands()])
def test_a_command_has_a_row_with_its_options(name, command):
    page = text_of("commands")
    row = "".join(re.findall(rf"^\|[^|]*`{name}\b(?!-).*", page, re.MULTILINE))
    assert row, f"docs/commands.md has no row for {name}"
    # A row may leave options to a table that several commands share.
    if "(#options-for-a-first-file)" in row:
        row += page.partition("### Options for a first file")[2].partition("\n## ")[0]
    if "(files.md#options)" in row:
        row += text_of("files").partition("## Options")[2].partition("\n## ")[0]

    spellings = [[*option.opts, *option.secondary_opts] for option in command.params]
    words = code_words(row)
    assert [s for s in spellings if s[0].startswith("-") and words.isdisjoint(s)] == []


def test_the_commands_page_has_no_command_that_is_gone():
    named = set(re.findall(r"`rarecast ([a-z-]+)", text_of("commands")))

    assert named <= set(get_command(app).commands)


def test_every_setting_is_documented():
    assert set(TableSettings.model_fields) - code_words(text_of("tables")) == set()

    pages = text_of("tables", "features", "promotion", "sources")
    assert {*settings(TableSettings), *settings(SideSettings)} - code_words(pages) == set()


def test_every_environment_variable_is_documented():
    source = "".join(path.read_text() for path in (REPOSITORY / "src").rglob("*.py"))
    variables = set(re.findall(r'"(RARECAST_\w+)', source)) - INTERNAL_VARIABLES

    assert variables - code_words(text_of("commands")) == set()


def test_every_kind_of_alert_and_every_generator_is_documented():
    assert choices(AlertKind) - code_words(text_of("operations")) == set()
    assert choices(Augmentation) - code_words(text_of("augmentation")) == set()


@pytest.mark.parametrize("name", rarecast.__all__)
def test_a_public_name_is_documented_with_its_parameters_and_members(name):
    public = getattr(rarecast, name)
    assert name in code_words(text_of("python"))
    if public is rarecast.RarecastError:
        return

    wanted = set(inspect.signature(public).parameters)
    if inspect.isclass(public):
        # scikit-learn adds its set_..._request methods to the class itself.
        wanted |= {member for member in vars(public) if not member.startswith(("_", "set_"))}
        wanted |= set(re.findall(r"self\.([a-z]\w*_)\b", inspect.getsource(public)))
    pages = text_of("python", "files", "augmentation")
    assert wanted - code_words(pages) == set()


@pytest.mark.parametrize("result", [Evaluation, Figure, Verdict, Fidelity, Drift, Finding])
def test_a_result_s_fields_are_documented(result):
    words = code_words(text_of("python", "augmentation"))

    assert {field.name for field in fields(result)} - words == set()


def test_the_limits_of_a_file_are_those_in_the_source():
    page = text_of("limits")
    cells = [
        f"{limits.MOST_BYTES >> 30} GiB",
        f"{limits.MOST_COLUMNS:,}",
        f"{limits.MOST_CELLS // 10**6} million",
        f"{limits.MOST_CELL_BYTES >> 20} MiB",
        f"{limits.MOST_LINE_BYTES >> 20} MiB",
        f"{limits.MOST_PACKING} times",
        f"{limits.LEAST_WORKBOOK_MEMORY >> 20} MiB",
    ]

    assert [cell for cell in cells if f"| {cell} " not in page] == []
    assert f"if over {limits.ALWAYS_UNPACKED_BYTES >> 20} MiB" in page
