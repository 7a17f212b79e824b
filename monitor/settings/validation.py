"""Checks a document against a model, and words every mistake for the person who made it."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from monitor.errors import InvalidFiles, Problem, suggest
from monitor.settings.document import Document, Location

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
    "too_short": "cannot be empty.",
    "string_too_short": "cannot be empty.",
}


def validate(document: Document, model: type[M]) -> M:
    """The document as `model`. Validators find the document in their context."""
    problems = list(document.problems)
    try:
        settings = model.model_validate(document.data, context=document)
    except ValidationError as error:
        # A value that could not be expanded would only be reported a second time.
        errors = [e for e in error.errors() if not (problems and _is_unexpanded(e))]
        raise InvalidFiles(problems + [_problem(document, model, e) for e in errors]) from None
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
        case "value_error":
            text = str(context["error"])
        case other:
            text = _WORDING.get(other, error["msg"].replace("Input should be", "expected") + ".")
    parts = (f"[{p}]" if isinstance(p, int) else f".{p}" for p, _ in document.follow(owner))
    path = "".join(parts).removeprefix(".")
    return document.problem(location, f"{path}: {text}" if path else text)


def _keys_at(model: type[BaseModel], location: Location) -> set[str]:
    models = [model]
    for part in location:
        tagged = [m for m in models if part in get_args(_annotations(m).get("kind"))]
        inner = [found for m in models for found in models_in(_annotations(m).get(part))]
        models = tagged or inner or models
    return {str(key) for m in models for key in _annotations(m)}


def _annotations(model: type[BaseModel]) -> dict[str | int, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
