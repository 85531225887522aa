"""The part of the Python Strands SDK that tool files use, so that they run with nothing installed."""

import functools
import inspect
import sys
from types import SimpleNamespace

from .schema import checked, describe, hints_of

ToolUse = ToolResult = ToolResultContent = ToolSpec = dict


class ToolContext(SimpleNamespace):
    """Has `tool_use` and `invocation_state`. `agent` is None, since the agent runs in another process."""


class Agent:
    """For type hints only."""

    def __init__(self, *args, **kwargs):
        raise RuntimeError("A tool cannot make an Agent, since model keys stay outside the container.")


class DecoratedFunctionTool:
    def __init__(self, function, name=None, description=None, inputSchema=None, context=False):
        functools.update_wrapper(self, function)
        self.tool_name = name or function.__name__
        self._overrides = {"description": description, "inputSchema": inputSchema}
        self._context_name = "tool_context" if context is True else context
        parameters = inspect.signature(function).parameters
        self._takes_agent = "agent" in parameters
        self._parameters = {
            key: one
            for key, one in parameters.items()
            if key not in ("self", "cls", "agent", self._context_name)
            and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        }

    def __call__(self, *args, **kwargs):
        return self.__wrapped__(*args, **kwargs)

    def __get__(self, instance, owner=None):
        if instance is None:
            return self
        bound = self.__wrapped__.__get__(instance, owner)
        return DecoratedFunctionTool(bound, self.tool_name, context=self._context_name, **self._overrides)

    @property
    def tool_spec(self):
        overrides = {key: value for key, value in self._overrides.items() if value}
        return {"name": self.tool_name, **describe(self.__wrapped__, self._parameters), **overrides}

    def call(self, tool_use):
        hints = hints_of(self.__wrapped__)
        arguments = {key: checked(key, hints.get(key), value) for key, value in tool_use["input"].items()}
        if self._context_name:
            arguments[self._context_name] = ToolContext(tool_use=tool_use, agent=None, invocation_state={})
        if self._takes_agent:
            arguments["agent"] = None
        return self(**arguments)


def tool(function=None, **options):
    if function is None:
        return lambda later: DecoratedFunctionTool(later, **options)
    return DecoratedFunctionTool(function, **options)


# The SDK offers these names from several modules, and here all of them are this one.
for _alias in ("tools", "tools.decorator", "types", "types.tools", "agent"):
    sys.modules[f"{__name__}.{_alias}"] = sys.modules[__name__]
