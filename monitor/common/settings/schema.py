"""JSON Schemas, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class _ForYaml(GenerateJsonSchema):
    """We read every scalar as text, whereas an editor takes `001` and `true` for other types."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        written = super().model_schema(schema)
        if written.get("required") == ["url"]:  # A database can be its address alone.
            written["type"] = ["object", "string"]
        return written


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_ForYaml)
    return {"$schema": _ForYaml.schema_dialect, **schema}
