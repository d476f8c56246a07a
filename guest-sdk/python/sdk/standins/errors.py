"""The errors that an MCP server raises on purpose. The caller sees their messages."""

from typing import Any

from skillhost import SkillError

from .content import ErrorData


class FastMCPError(SkillError):
    def __init__(self, *arguments: object, **_options: object) -> None:
        super().__init__(*arguments)


class ToolError(FastMCPError):
    pass


class ResourceError(FastMCPError):
    pass


class ValidationError(FastMCPError):
    pass


class NotFoundError(FastMCPError):
    pass


class McpError(SkillError):
    """Version 1 of the SDK passes an `ErrorData`, and version 2 its fields."""

    def __init__(self, code: Any = None, message: str = "", data: Any = None, error: Any = None):
        error = error or code
        if not isinstance(error, ErrorData):
            error = ErrorData(code=code, message=message, data=data)
        super().__init__(error.message)
        self.error, self.code, self.message = error, error.code, error.message


MCPError = McpError
