"""Infers the omitted options from a question in plain language. Every inferred value is from the table."""

import re
from collections.abc import Mapping, Sequence
from types import GenericAlias
from typing import Literal

from pydantic import Field, create_model

from fleet.core.errors import FleetError
from fleet.io.columns import InputTable
from fleet.model.blocking import BlockingClient
from fleet.review.data.periods import VOCABULARY
from fleet.review.data.validation import open_panel_table
from fleet.review.prompting import ask_model
from fleet.review.request import Request
from fleet.review.stored_schema import stored_dataclass

_MAX_COLUMNS = 40
_NUMBER = re.compile(r"[-+.,\de]+")

_Options = dict[str, str | tuple[str, ...]]


@stored_dataclass("request", "read")
class ResolvedRequest:
    """A request that has every required option."""

    request: Request
    inferred_options: dict[str, str]
    """The options that were inferred from the question."""


def format_options(options: dict[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in options.items())


def resolve_request(request: Request, model: BlockingClient | None) -> ResolvedRequest:
    """Infer the missing options from `request.question`, or raise FleetError if one is still missing.

    Without a `model`, only the outcome is inferred: it is the one unused column that the question names.
    """
    inferred: _Options = {}
    if request.missing_options and request.question:
        table = open_panel_table(request)
        used_columns = set(map(table.find_column, request.named_columns))
        unused_columns = [name for name in table.table.column_names if name not in used_columns]
        if model:
            inferred = _OptionInferrer(model, table, request.question, unused_columns).infer_options(request)
        elif len(mentioned := _find_mentions(request.question, unused_columns)) == 1 and not request.outcome:
            inferred = {"outcome": mentioned[0]}
    resolved = request.model_copy(update=inferred)
    if missing := ", ".join(f"{name}=" for name in resolved.missing_options):
        message = f"a review needs {missing.replace('treated=', 'treated= (or first_treated=)')}"
        raise FleetError(f"question= does not give every option: {message}" if request.question else message)
    texts = {name: value if isinstance(value, str) else ",".join(value) for name, value in inferred.items()}
    return ResolvedRequest(resolved, texts)


class _OptionInferrer:
    """Asks a model for options, with answer schemas that allow only plausible values from the table."""

    def __init__(self, model: BlockingClient, table: InputTable, question: str, columns: list[str]) -> None:
        """`columns` are those that no option names yet."""
        self._model, self._table, self._question = model, table, question
        values = {name: self._read_distinct(name) for name in table.table.column_names[:_MAX_COLUMNS]}
        self._candidates = {name: values[name] for name in columns if name in values}
        samples = {name: [text[:24] for text in texts[:2] + texts[2:][-1:]] for name, texts in values.items()}
        columns_text = "\n".join(f"{name}: {', '.join(texts)}" for name, texts in samples.items())
        self._prompt_fields = {"columns": columns_text, "question": question}

    def infer_options(self, request: Request) -> _Options:
        """Infer the columns first, and then which units were treated and when."""
        candidates = self._candidates.items()
        numeric = [name for name, texts in candidates if all(map(_NUMBER.fullmatch, texts[:50]))]
        repeating = [name for name, texts in candidates if 1 < len(texts) <= len(self._table) / 2]
        choices = {"unit": repeating, "time": repeating, "outcome": numeric}
        options = self._ask_choices({name: choices.get(name, []) for name in request.missing_options})
        request = request.model_copy(update=options)
        if not (request.unit and request.time and request.missing_options):
            return options
        units = self._read_distinct(self._table.require_column(request.unit))
        periods = self._read_distinct(self._table.require_column(request.time))
        roles = self._find_treatment_columns(periods, options)
        if "treated" in request.missing_options and roles:
            answers = self._ask_choices({"treatment": list(roles)}).values() if len(roles) > 1 else roles
            return options | {roles[str(column)]: column for column in answers}
        # The question must contain the start's last number, such as the day or the year.
        numbers = {*map(int, re.findall(r"\d+", self._question))}
        starts = [text for text in periods if {*map(int, re.findall(r"\d+", text)[-1:])} & numbers]
        mentioned = [] if request.treated_units else _find_mentions(self._question, units)
        if not (request.treated_units or mentioned):
            return options
        return options | self._ask_choices({"start": [] if request.start else starts}, mentioned)

    def _find_treatment_columns(self, periods: list[str], inferred: _Options) -> dict[str, str]:
        """Return the unused columns that could state the treatment, with the option that names each."""
        flags, candidates = {*VOCABULARY["on"], *VOCABULARY["off"]}, self._candidates.items()
        roles = {name: "treated" for name, texts in candidates if {text.lower() for text in texts} <= flags}
        for name, texts in candidates:
            if len({*texts} - {*periods}) <= 1 and {*texts} & {*periods}:  # One value may mean "never".
                roles.setdefault(name, "first_treated")
        return {name: role for name, role in roles.items() if name not in inferred.values()}

    def _ask_choices(self, choices: Mapping[str, list[str]], units: Sequence[str] = ()) -> _Options:
        """Ask for one value of each field that has `choices`, and for the treated subset of any `units`."""
        fields: dict = {name: (Literal[tuple(values)], ...) for name, values in choices.items() if values}
        if units:
            list_type = GenericAlias(list, Literal[tuple(units)])
            fields["treated_units"] = (list_type, Field(min_length=1, max_length=len(units)))
        if not fields:
            return {}
        schema = create_model("Study", **fields)
        answer = ask_model(self._model, "question", schema, 200, **self._prompt_fields)
        options = answer.model_dump() if answer else {}
        if "treated_units" in options:
            options["treated_units"] = tuple(dict.fromkeys(options["treated_units"]))
        return options

    def _read_distinct(self, column: str) -> list[str]:
        try:
            return sorted(self._table.read_texts(column).drop_null().unique().to_pylist())
        except FleetError:  # The column holds lists, or other cells that no option could use.
            return [""]


def _find_mentions(question: str, names: list[str]) -> list[str]:
    """Return the `names` that occur in `question` as whole words. 广州 matches 广州市."""
    mentioned, text = [], question.casefold().replace("_", " ")
    for name in sorted(names, key=len, reverse=True):  # "fill rate" must not also match "rate".
        pattern = re.escape(name.casefold().replace("_", " ").removesuffix("市"))
        text, match_count = re.subn(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", " ", text)
        if match_count and pattern:
            mentioned.append(name)
    return mentioned
