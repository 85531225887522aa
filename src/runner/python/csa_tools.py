"""Loads and calls tools written for the Python Strands SDK, which `shim/` stands in for."""

import functools
import importlib.util
import inspect
import json
import os
import sys

from csa_worker import OWN_FOLDER, serve

sys.path.insert(0, os.path.join(OWN_FOLDER, "shim"))
from strands import DecoratedFunctionTool


@functools.lru_cache(maxsize=None)
def tools_in(path):
    """Each tool's spec and function, by name."""
    folder, file = os.path.split(path)
    # Last, so that a tool named `calendar.py` does not hide the standard library's.
    if folder not in sys.path:
        sys.path.append(folder)
    stem = os.path.splitext(file)[0]
    spec = importlib.util.spec_from_file_location(f"csa_tool_{stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    found = [value for value in vars(module).values() if isinstance(value, DecoratedFunctionTool)]
    tools = {tool.tool_name: (tool.tool_spec, tool.call) for tool in found if not is_siblings(tool, module, folder)}
    if hasattr(module, "TOOL_SPEC"):
        name = module.TOOL_SPEC["name"]
        tools[name] = (module.TOOL_SPEC, getattr(module, name, None) or getattr(module, stem))
    return tools


def is_siblings(tool, module, folder):
    """Whether the tool was imported from another tool file, which offers it itself."""
    home = getattr(sys.modules.get(tool.__module__), "__file__", None) or ""
    return home != module.__file__ and os.path.dirname(home) == folder and not os.path.basename(home).startswith("_")


def describe(spec):
    schema = spec.get("inputSchema", {})
    description = str(spec.get("description") or "")
    return {"name": str(spec["name"]), "description": description, "inputSchema": schema.get("json", schema)}


async def finish(pending):
    """A generator's last value is its result."""
    if not inspect.isasyncgen(pending):
        return await pending
    last = None
    async for last in pending:
        pass
    return last


@functools.lru_cache(maxsize=None)
def event_loop():
    """One loop for all calls, since a tool may keep a client that is bound to it."""
    import asyncio

    return asyncio.new_event_loop()


def as_result(value):
    if isinstance(value, dict) and "status" in value and isinstance(value.get("content"), list):
        return value
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        text = str(value)
    return {"status": "success", "content": [{"text": text}]}


def handle(request):
    tools = tools_in(request["path"])
    if "tool_use" not in request:
        return [describe(spec) for spec, _ in tools.values()]
    _, call = tools[request["tool_use"]["name"]]
    value = call(request["tool_use"])
    if inspect.isawaitable(value) or inspect.isasyncgen(value):
        task = event_loop().create_task(finish(value))
        try:
            value = event_loop().run_until_complete(task)
        finally:
            # After an interrupt it would otherwise run on during the next call.
            task.cancel()
    return as_result(value)


serve(handle)
