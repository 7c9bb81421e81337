"""The base class of every model."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """A frozen, strict model that rejects unknown fields and never quotes input in a validation error."""

    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )

    def to_json(self) -> str:
        """Return the stored form, which omits each field that has its default value."""
        return self.model_dump_json(exclude_defaults=True)

    def replace(self, **fields: object) -> Self:
        """Return a copy with `fields` changed. Unlike `model_copy`, it raises `ValidationError` for a wrong value."""
        return type(self)(**{**vars(self), **fields})
