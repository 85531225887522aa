"""A function's description and input schema, from its docstring and type hints."""

import collections.abc
import dataclasses
import enum
import inspect
import re
import sys
import types
import typing

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
GOOGLE_SECTION = re.compile(r"^(?:Args|Arguments|Parameters|Params):[ \t]*\n((?:[ \t]+.*\n?|\n)*)", re.M)
NUMPY_SECTION = re.compile(r"^Parameters\n-+\n((?:(?!\w.*\n-+$).*\n?)*)", re.M)
SPHINX_PARAMETER = re.compile(r"^:param (?:[^:\n]* )?(\w+):(.*(?:\n[ \t]+.*)*)\n?", re.M)


def describe(function, parameters):
    description, notes = read_docstring(inspect.getdoc(function) or "")
    hints = hints_of(function)
    properties = {}
    for name, parameter in parameters.items():
        properties[name] = schema_of(hints.get(name))
        if notes.get(name):
            properties[name].setdefault("description", " ".join(notes[name].split()))
        if type(parameter.default) in (str, int, bool):
            properties[name]["default"] = parameter.default
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return {"description": description, "inputSchema": {"type": "object", "properties": properties, "required": required}}


def read_docstring(text):
    """Returns the text without its parameters, and what it says of each."""
    notes = dict(SPHINX_PARAMETER.findall(text))
    for section in GOOGLE_SECTION.findall(text):
        notes.update(re.findall(r"^(\w+) *(?:\(.*?\))? *:(.*(?:\n+[ \t]+.*)*)", inspect.cleandoc("\n" + section), re.M))
    for section in NUMPY_SECTION.findall(text):
        notes.update(re.findall(r"^(\w+).*((?:\n[ \t]+.*)*)", section, re.M))
    for pattern in (SPHINX_PARAMETER, GOOGLE_SECTION, NUMPY_SECTION):
        text = pattern.sub("", text)
    return text.strip(), notes


def hints_of(owner):
    """Each hint is resolved alone, so that one imported only for type checkers does not lose the others."""
    scope = vars(sys.modules[owner.__module__])
    hints = {}
    for name, hint in getattr(owner, "__annotations__", {}).items():
        try:
            holder = types.SimpleNamespace(__annotations__={name: hint})
            hints.update(typing.get_type_hints(holder, scope, include_extras=True))
        except (NameError, TypeError):
            hints[name] = None
    return hints


def schema_of(hint, parents=()):
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    inner = lambda one: schema_of(one, (*parents, hint))
    if hint in parents:
        return {}
    if origin is typing.Annotated:
        notes = [note for note in arguments[1:] if isinstance(note, str)]
        return {**inner(arguments[0]), **({"description": notes[0]} if notes else {})}
    if origin in UNIONS:
        options = [inner(one) for one in arguments if one is not type(None)]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is typing.Literal:
        return one_of(list(arguments))
    if not isinstance(origin, type):
        return {}
    if origin in SCALARS:
        return {"type": SCALARS[origin]}
    if issubclass(origin, enum.Enum):
        return one_of([member.value for member in origin])
    required = required_fields(origin)
    if required is not None:
        fields = {name: one for base in reversed(origin.__mro__) for name, one in hints_of(base).items()}
        names = getattr(origin, "model_fields", fields)
        return {"type": "object", "properties": {name: inner(fields.get(name)) for name in names}, "required": required}
    if issubclass(origin, collections.abc.Mapping):
        return {"type": "object"}
    if issubclass(origin, collections.abc.Iterable) and origin is not bytes:
        is_uniform = len(set(arguments) - {...}) == 1
        return {"type": "array", "items": inner(arguments[0]) if is_uniform else {}}
    return {}


def one_of(values):
    kinds = {SCALARS.get(type(value)) for value in values}
    return {"enum": values, **({"type": kinds.pop()} if len(kinds) == 1 else {})}


def required_fields(record):
    """For a TypedDict, a dataclass or a Pydantic model. None for any other class."""
    if hasattr(record, "__required_keys__"):
        return sorted(record.__required_keys__)
    if dataclasses.is_dataclass(record):
        return [one.name for one in dataclasses.fields(record) if one.default is one.default_factory]
    if hasattr(record, "model_fields"):
        return [name for name, one in record.model_fields.items() if one.is_required()]
    return None


def checked(name, hint, value):
    """The value as its hint means it. A model's "5" for an int is 5, and its "five" is an error."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    present = [one for one in arguments if one is not type(None)]
    if origin is typing.Annotated or (origin in UNIONS and len(present) == 1 and value is not None):
        return checked(name, present[0], value)
    try:
        if isinstance(hint, type) and not origin and issubclass(hint, enum.Enum):
            return hint(value)
        if hint in (int, float) and isinstance(value, str) or (hint is float and type(value) is int):
            return hint(value)
        if hint in (str, int, float, bool) and type(value) is not hint:
            raise ValueError
        if origin is typing.Literal and value not in arguments:
            raise ValueError
    except ValueError:
        raise ValueError(f"{name} must match {schema_of(hint)}, and {value!r} does not") from None
    return value
