"""LangChain's tools."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic._internal._model_construction import ModelMetaclass
from pydantic.fields import FieldInfo
from skillhost import SkillError, _pydantic
from skillhost._errors import from_validation
from skillhost._registry import Unfit, registry
from skillhost._tool import Arguments, Supplier
from skillhost._types import ABSENT, Member, classes, is_model, unwrap

from .framework import FrameworkTool, Written
from .inert import Inert

__all__ = ["BaseModel", "Field"]

ArgsSchema = Any


class ToolException(SkillError):
    pass


class InjectedToolArg:
    """An argument that the agent's code supplies, and never the model."""

    def __init__(self, *_field: object) -> None:
        pass

    def __class_getitem__(cls, _parameters: object) -> type[Self]:
        return cls


class InjectedToolCallId(InjectedToolArg):
    pass


InjectedState = InjectedStore = ToolRuntime = InjectedToolArg


class RunnableConfig(dict[str, Any]):
    pass


class Manager:
    """The callbacks of a run. A tool gets `None` for them."""


class _Lenient(ModelMetaclass):
    """Older tools set `name = "..."` with no annotation, which pydantic 2 refuses."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **more: Any) -> Any:
        known = {key for base in bases for key in getattr(base, "model_fields", ())}
        plain = [key for key in known & body.keys() if not isinstance(body[key], FieldInfo)]
        inherited = {k: v for base in bases for k, v in getattr(base, "__preset__", {}).items()}
        preset = {key: it for key, it in inherited.items() if key not in body}
        body["__preset__"] = preset | {key: body.pop(key) for key in plain}
        return super().__new__(cls, name, bases, body, **more)


class BaseTool(BaseModel, metaclass=_Lenient):
    __preset__: ClassVar[dict[str, Any]]
    model_config = ConfigDict(arbitrary_types_allowed=True, extra="ignore")

    name: str
    description: str = ""
    args_schema: Any = None
    return_direct: bool = False
    response_format: str = "content"
    handle_tool_error: Any = False
    handle_validation_error: Any = False
    verbose: bool = False
    tags: Any = None
    metadata: Any = None

    def __init__(self, **fields: Any) -> None:
        super().__init__(**self.__preset__ | fields)
        _made.add(type(self))
        if registry.importing:
            registry.suppliers.append(self._offered)

    @classmethod
    def __pydantic_init_subclass__(cls, **_options: Any) -> None:
        """A file may only define the class, and leave it to the agent to make one."""
        if not registry.owns(getattr(inspect.getmodule(cls), "__file__", None)):
            return
        place = registry.here()

        def unless_made() -> list[_Served]:
            if cls.__subclasses__() or cls in _made:
                return []
            try:
                return cls()._offered()
            except (TypeError, ValueError):
                registry.warn(f"{cls.__name__} is left out; make one at the top level", place)
                return []

        registry.suppliers.append(unless_made)

    def _function(self) -> Any:
        return getattr(self, "_run", None) or self._arun  # type: ignore[attr-defined]

    @cached_property
    def _served(self) -> "_Served":
        return _Served(self)

    def _offered(self) -> list["_Served"]:
        if isinstance(self._function(), Inert):
            registry.warn(f"{self.name} is left out, since what it calls is not supported")
            return []
        # These are often set after the tool is made.
        self._served.name, self._served.description = self.name, self.description
        return [self._served]

    def invoke(self, input: Any, *_config: object, **_options: object) -> Any:
        """Tools often call each other."""
        served = self._served
        if not isinstance(input, dict):
            input = {next(iter(served.arguments.schema()["properties"])): input}
        return served.function(**served.arguments.read(input))

    async def ainvoke(self, input: Any, *_config: object, **_options: object) -> Any:
        result = self.invoke(input)
        return await result if inspect.isawaitable(result) else result

    run = __call__ = invoke
    arun = ainvoke

    @property
    def args(self) -> Any:
        return self._served.arguments.schema()["properties"]


_made: set[type] = set()


class StructuredTool(BaseTool):
    func: Any = None
    coroutine: Any = None

    @classmethod
    def from_function(
        cls,
        func: Any = None,
        coroutine: Any = None,
        name: str | None = None,
        description: str | None = None,
        **options: Any,
    ) -> Self:
        name = name or (func or coroutine).__name__
        return cls(
            func=func, coroutine=coroutine, name=name, description=description or "", **options
        )

    def _function(self) -> Any:
        return self.func or self.coroutine


class Tool(StructuredTool):
    def __init__(self, name: str, func: Any = None, description: str = "", **options: Any) -> None:
        super().__init__(name=name, func=func, description=description, **options)

    @classmethod
    def from_function(cls, func: Any, name: str, description: str, **options: Any) -> Self:  # type: ignore[override]
        return cls(name, func, description, **options)


def tool(name_or_callable: Any = None, **options: Any) -> Any:
    def mark(function: Callable[..., Any]) -> StructuredTool:
        name = name_or_callable if isinstance(name_or_callable, str) else None
        made = StructuredTool.from_function(function, name=name, **options)
        made._served.whole_docstring = not options.get("parse_docstring")
        return made

    return mark(name_or_callable) if callable(name_or_callable) else mark


class _Served(FrameworkTool):
    closed = False
    whole_docstring = True

    def __init__(self, made: BaseTool) -> None:
        super().__init__(made._function(), made.name, made.description)
        self._made = made

    def describe(self) -> dict[str, Any]:
        described = super().describe()
        if isinstance(self._made, Tool) and self._made.args_schema is None:
            # Such a tool takes one text, and its function is often a lambda.
            for schema in described["parameters"]["properties"].values():
                schema.setdefault("type", "string")
        if not described["description"] and isinstance(self._made.args_schema, type):
            described["description"] = inspect.cleandoc(self._made.args_schema.__doc__ or "")
        return described

    def make_arguments(self, fields: Sequence[Member]) -> Arguments:
        schema = self._made.args_schema
        if schema is None:
            return super().make_arguments(fields)
        if isinstance(schema, dict):
            return Written(schema)
        return _pydantic.ModelArguments(schema) if is_model(schema) else _OldModel(schema)

    def supplier(self, parameter: Member) -> Supplier | None:
        kinds, notes = classes(parameter.kind), unwrap(parameter.kind)[1]
        marks = {it if isinstance(it, type) else type(it) for it in (*kinds, *notes)}
        if InjectedToolCallId in marks:
            return lambda context: context.call_id
        if RunnableConfig in marks:
            registry.warn(f"{self.name}: `{parameter.name}` holds only the `thread_id`", self.place)
            return lambda context: RunnableConfig(configurable={"thread_id": context.conversation})
        if parameter.name in ("run_manager", "callbacks"):
            return lambda _: None
        if any(issubclass(it, InjectedToolArg) for it in marks):
            if parameter.default is ABSENT:
                raise Unfit(f"`{parameter.name}` is injected by an agent, and a skill has none")
            return lambda _: parameter.default
        return super().supplier(parameter)

    def returns(self) -> None:
        """LangChain checks no result against its annotation, so many a tool breaks the promise."""

    def make_result(self, kind: Any) -> Any:
        return super().make_result(Any)

    def write(self, value: Any) -> object:
        # The artifact is for the agent's code, and is kept from the model.
        paired = self._made.response_format == "content_and_artifact"
        return super().write(value[0] if paired else value)


class _OldModel:
    """Arguments that a model of `pydantic.v1` describes."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def schema(self) -> dict[str, Any]:
        schema = dict(self._model.schema(ref_template="#/$defs/{model}"))
        schema["$defs"] = schema.pop("definitions", {})
        return schema

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(self._model.parse_obj(arguments))
        except ValueError as error:
            raise from_validation(error) from None
