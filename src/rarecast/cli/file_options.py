"""What a user may say about a first file, declared once for every command that takes one."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Option, echo, prompt

from rarecast.errors import QuestionError

Command = Callable[..., None]


def _option(kind: Any, help_text: str, metavar: str | None = None, *names: str) -> Any:
    return Annotated[kind, Option(*names, metavar=metavar, help=help_text, show_default=False)]


_Name, _Names = str | None, list[str] | None
_OPTIONS = {
    "label": _option(str, "The column that says if the event happened.", "COL"),
    "positive": _option(_Name, "The event's label; by default, the rarer one.", "VALUE"),
    "id": _option(_Names, "The column that names each row; repeat it for several.", "COL"),
    "entity": _option(_Name, "The patient, card or machine whose rows are never split up.", "COL"),
    "time": _option(_Name, "When each row happened, or none.", "COL"),
    "drop": _option(_Names, "A column never to learn from.", "COL"),
    "sheet": _option(_Name, "The sheet of a workbook.", "NAME"),
    "member": _option(_Name, "The file in a zip.", "NAME"),
    "header": _option(bool, "Without one, columns are column_1, column_2..."),
    "labels": _option(_Name, "A second file or member, matched by --id or by position.", "FILE"),
    "date_order": _option(Literal["day-first", "month-first"] | None, "How to read 01/02/2024."),
    "decimal": _option(Literal[".", ","] | None, "The decimal mark in 1,234."),
    "timezone": _option(_Name, "Of times that have no offset, as in Europe/Berlin.", "ZONE"),
}
_DEFAULTS = {"label": inspect.Parameter.empty, "header": True}


def with_file_options(*without: str) -> Callable[[Command], Command]:
    """The command gets these options as one `wishes`. At a terminal, it asks what it must."""
    names = [name for name in _OPTIONS if name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def asking(**given: Any) -> None:
            from rarecast.validation.drafting import Wishes

            answers = {name: given.pop(name) for name in names}
            while True:
                try:
                    return command(**given, wishes=Wishes(**answers))
                except QuestionError as question:
                    if not sys.stdin.isatty() or answers.get(question.option, "") is not None:
                        raise
                    answers[question.option] = _answer(question)

        # `Wishes` is imported only for type checking, so that help is instant.
        declared = inspect.signature(command, annotation_format=Format.FORWARDREF).parameters
        own = [p for name, p in declared.items() if name != "wishes"]
        shared = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=_DEFAULTS.get(name),
                annotation=_OPTIONS[name],
            )
            for name in names
        ]
        signature = inspect.Signature(
            [p.replace(kind=p.KEYWORD_ONLY) for p in (*own[:2], *shared, *own[2:])]
        )
        asking.__signature__ = signature  # type: ignore[attr-defined]
        asking.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
        return asking

    return decorate


def _answer(question: QuestionError) -> str:
    echo(question)
    choices = {str(number): choice for number, choice in enumerate(question.choices, 1)}
    echo("\n".join(f"  {number}  {choice}" for number, choice in choices.items()))
    while (reply := prompt("Which")) not in (*choices, *question.choices):
        echo(f"Give a number from 1 to {len(choices)}.")
    return str(choices.get(reply, reply))
