"""A function's description and input schema, from its docstring and type hints."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import pathlib
import re
import sys
import types
import typing
import uuid

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
# Types that JSON carries as text: how to read each, and what to tell the model.
WRITTEN = {
    datetime.date: (datetime.date.fromisoformat, "As YYYY-MM-DD."),
    datetime.time: (datetime.time.fromisoformat, "As HH:MM:SS."),
    # Python reads a Z only from 3.11.
    datetime.datetime: (lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00")), "In ISO 8601."),
    decimal.Decimal: (decimal.Decimal, "A decimal number."),
    pathlib.Path: (pathlib.Path, "A path."),
    uuid.UUID: (uuid.UUID, "A UUID."),
    bytes: (str.encode, "Text."),
}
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
            said = f"{notes[name]} {properties[name].get('description', '')}"
            properties[name]["description"] = " ".join(said.split())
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
    if origin in WRITTEN:
        return {"type": "string", "description": WRITTEN[origin][1]}
    if issubclass(origin, enum.Enum):
        return one_of([member.value for member in origin])
    required = required_fields(origin)
    if required is not None:
        fields = {name: one for base in reversed(origin.__mro__) for name, one in hints_of(base).items()}
        names = getattr(origin, "model_fields", fields)
        return {"type": "object", "properties": {name: inner(fields.get(name)) for name in names}, "required": required}
    if issubclass(origin, collections.abc.Mapping):
        return {"type": "object"}
    if issubclass(origin, collections.abc.Iterable):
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
    try:
        return converted(hint, value)
    except (ValueError, decimal.InvalidOperation):
        raise ValueError(f"{name} must match {schema_of(hint)}, and {value!r} does not") from None


def converted(hint, value):
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    present = [one for one in arguments if one is not type(None)]
    if origin is typing.Annotated or (origin in UNIONS and len(present) == 1 and value is not None):
        return converted(present[0], value)
    if origin is typing.Literal:
        require(value in arguments)
    if not isinstance(origin, type):
        return value
    if issubclass(origin, enum.Enum):
        return origin(value)
    if origin in (int, float) and isinstance(value, str) or (origin is float and type(value) is int):
        return origin(value)
    if origin in SCALARS:
        require(type(value) is origin)
    if origin in WRITTEN:
        require(type(value) in (str, int, float))
        return WRITTEN[origin][0](str(value))
    if origin is dict and len(arguments) == 2:
        require(isinstance(value, dict))
        return {converted(arguments[0], key): converted(arguments[1], one) for key, one in value.items()}
    if origin in (list, tuple, set, frozenset):
        require(isinstance(value, list))
        is_fixed = origin is tuple and arguments and ... not in arguments
        hints = arguments if is_fixed else (arguments[:1] or (None,)) * len(value)
        require(len(hints) == len(value))
        return origin(map(converted, hints, value))
    return value


def require(condition):
    if not condition:
        raise ValueError
