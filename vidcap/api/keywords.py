"""A function's keyword arguments, where a class declares them."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def takes(*kinds: type) -> Callable[[F], F]:
    """Spell out a function's `**options` in its signature, for `help` and the reference."""

    def spell_out(function: F) -> F:
        own = signature(function)
        named = {name: p for name, p in own.parameters.items() if p.kind is not p.VAR_KEYWORD}
        for kind in kinds:
            named |= {name: p for name, p in _keywords(kind).items() if name not in named}
        function.__signature__ = own.replace(parameters=[*named.values()])  # type: ignore[attr-defined]
        return function

    return spell_out


def share_of(kind: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the arguments that `kind` takes."""
    return {name: given[name] for name in _keywords(kind) if name in given}


def without_share_of(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in given.keys() - _keywords(kind).keys()}


def _keywords(kind: Callable[..., Any]) -> dict[str, Parameter]:
    return {n: p for n, p in signature(kind).parameters.items() if p.kind is p.KEYWORD_ONLY}
