"""Checks a document against a model, and words every mistake for the person who made it."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from monitor.common.errors import InvalidFiles, Problem, suggest
from monitor.common.settings.document import MOST_PROBLEMS, TOO_MANY_PROBLEMS, Document, Location
from monitor.common.settings.values import Duration, write_duration

M = TypeVar("M", bound=BaseModel)

_WORDING = {
    "model_type": "expected keys with values, such as `key: value`.",
    "model_attributes_type": "expected keys with values, such as `key: value`.",
    "dict_type": "expected keys with values, such as `key: value`.",
    "tuple_type": "expected a list, such as `[a, b]` or lines that start with `- `.",
    "list_type": "expected a list, such as `[a, b]` or lines that start with `- `.",
    "string_type": "expected one text. If it holds ': ', or starts with [ or {, quote it.",
    "int_parsing": "expected a whole number, without separators.",
    "bool_parsing": "expected true or false.",
    "date_from_datetime_parsing": "expected a date, such as 2027-12-25.",
    "date_from_datetime_inexact": "expected a date, such as 2027-12-25.",
    "too_short": "cannot be empty.",
    "string_too_short": "cannot be empty.",
}


def validate(document: Document, model: type[M]) -> M:
    """The document as `model`. Validators find the document in their context."""
    problems = list(document.problems)
    try:
        settings = model.model_validate(document.data, context=document)
    except ValidationError as error:
        errors = error.errors(include_url=False)
        owners = {e["loc"][:end] for e in errors for end in range(len(e["loc"]))}
        # A value that could not be expanded would only be reported a second time.
        errors = [e for e in errors if not (problems and _is_unexpanded(e))]
        # A list is also called empty when its only item is wrong.
        errors = [e for e in errors if not (e["type"] == "too_short" and e["loc"] in owners)]
        problems += [_problem(document, model, e) for e in errors[:MOST_PROBLEMS]]
        if len(errors) > MOST_PROBLEMS:
            problems.append(Problem(document.path, None, TOO_MANY_PROBLEMS))
        raise InvalidFiles(problems) from None
    if problems:
        raise InvalidFiles(problems)
    return settings


def _is_unexpanded(error: ErrorDetails) -> bool:
    return isinstance(error["input"], str) and "${" in error["input"]


def _problem(document: Document, model: type[BaseModel], error: ErrorDetails) -> Problem:
    location, context = error["loc"], error.get("ctx", {})
    owner = location
    match error["type"]:
        case "extra_forbidden":
            owner, key = location[:-1], str(location[-1])
            text = f"unknown key '{key}'. {suggest(key, _keys_at(model, owner))}"
        case "missing":
            owner = location[:-1]
            text = f"'{location[-1]}' is missing. Add it."
        case "union_tag_invalid":
            tags = re.findall("'(.*?)'", context["expected_tags"])
            text = f"unknown kind '{context['tag']}'. {suggest(context['tag'], tags)}"
            location = (*location, context["discriminator"].strip("'"))
        case "union_tag_not_found":
            text = f"{context['discriminator']} is missing. Add it."
        case "literal_error" | "enum":
            text = f"expected {context['expected']}."
        case "greater_than_equal" if _is_duration(model, location):
            text = f"expected at least {write_duration(context['ge'])}."
        case "value_error":
            text = str(context["error"])
        case other:
            text = _WORDING.get(other, error["msg"].replace("Input should be", "expected") + ".")
    parts = (f"[{p}]" if isinstance(p, int) else f".{p}" for p, _ in document.follow(owner))
    path = "".join(parts).removeprefix(".")
    return document.problem(location, f"{path}: {text}" if path else text)


def _is_duration(model: type[BaseModel], location: Location) -> bool:
    fields = (m.model_fields.get(str(location[-1])) for m in _models_at(model, location[:-1]))
    return any(
        get_args(Duration)[1] in field.metadata or Duration in get_args(field.annotation)
        for field in filter(None, fields)
    )


def _keys_at(model: type[BaseModel], location: Location) -> set[str]:
    return {str(key) for m in _models_at(model, location) for key in _annotations(m)}


def _models_at(model: type[BaseModel], location: Location) -> list[type[BaseModel]]:
    models = [model]
    for part in location:
        tagged = [m for m in models if part in get_args(_annotations(m).get("kind"))]
        inner = [found for m in models for found in models_in(_annotations(m).get(part))]
        models = tagged or inner or models
    return models


def _annotations(model: type[BaseModel]) -> dict[str | int, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
