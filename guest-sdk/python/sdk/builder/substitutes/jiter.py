"""Takes the place of the native `jiter`. pydantic's core has the same parser inside it."""

from typing import Any

from pydantic_core import from_json as _from_json  # type: ignore[import-not-found, unused-ignore]


def from_json(
    json_data: bytes,
    /,
    *,
    allow_inf_nan: bool = True,
    cache_mode: Any = "all",
    partial_mode: Any = False,
    catch_duplicate_keys: bool = False,
    float_mode: str = "float",
) -> Any:
    if catch_duplicate_keys or float_mode != "float":
        raise NotImplementedError("in a skill, jiter lacks catch_duplicate_keys and float_mode")
    return _from_json(
        json_data, allow_inf_nan=allow_inf_nan, cache_strings=cache_mode, allow_partial=partial_mode
    )
