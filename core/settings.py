"""Frozen, validated settings with errors that name the nearest valid key."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from saliflow.core.errors import SettingsError, unknown_name


class Settings(BaseModel):
    """Base of every set of parameters. The docstring under a field is its help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Settings from what a user gave, with all problems gathered into one error about `owner`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [cls._explain(problem) for problem in error.errors()]
            raise SettingsError(f"{owner}: " + "\n".join(problems)) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            return unknown_name("parameter", name, cls.model_fields if "." not in name else ())
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing" or not name:
            return f"{name} {message}".strip()
        return f"{name} = {problem['input']!r}: {message}"
