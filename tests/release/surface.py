"""The commands, flags and exported names that programs can rely on."""

import dataclasses
import inspect

import typer

import vidcap
from vidcap.cli.app import app


def surface():
    program = typer.main.get_command(app)
    commands = {"": program, **program.commands}
    return {
        "commands": {name: _parameters(command) for name, command in commands.items()},
        "api": {name: _exported(getattr(vidcap, name)) for name in vidcap.__all__},
    }


def _parameters(command):
    """Each flag, and each argument by its position."""
    found, position = {}, 0
    for parameter in command.params:
        described = {
            "takes_value": not getattr(parameter, "is_flag", False),
            "several": parameter.multiple or parameter.nargs == -1,
            "required": parameter.required,
            "default": _plain(parameter.default),
        }
        if parameter.param_type_name == "argument":
            found[f"argument {position}"] = described
            position += 1
        else:
            found |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], described)
    return found


def _exported(thing):
    described = {}
    if inspect.isclass(thing):
        bases = [base.__name__ for base in thing.__mro__[1:] if not base.__name__.startswith("_")]
        described = {"bases": bases, "members": [n for n in dir(thing) if not n.startswith("_")]}
        if dataclasses.is_dataclass(thing):
            described["fields"] = [field.name for field in dataclasses.fields(thing)]
        if not inspect.isfunction(thing.__init__):  # an exception that takes any arguments
            return described
    described["parameters"] = [
        {"name": parameter.name, "kind": parameter.kind.name}
        | ({} if parameter.default is parameter.empty else {"default": _plain(parameter.default)})
        for parameter in inspect.signature(thing).parameters.values()
    ]
    return described


def _plain(value):
    return value if isinstance(value, str | int | float | None) else repr(value)
