"""Python's rules for arguments, for functions whose parameters the server lists."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any


class Required:
    """Stands as the default of a parameter that must be given but follows one that need not."""

    def __repr__(self) -> str:
        return "<required>"


def signature_of(args: Sequence[Mapping[str, Any]]) -> inspect.Signature:
    parameters = []
    no_default: object = inspect.Parameter.empty
    for arg in args:
        default = arg.get("default") if arg["optional"] else no_default
        if arg["kind"] in ("float", "scalar") and isinstance(default, str):
            default = float(default)  # "Infinity"
        if arg["optional"]:
            no_default = Required()
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters.append(inspect.Parameter(arg["name"], kind, default=default))
    return inspect.Signature(parameters)


def bind(
    function: str,
    names: Sequence[str],
    required: Sequence[str],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> dict[str, Any]:
    """The arguments by name. It is several times quicker than `inspect.Signature.bind`."""
    if len(args) > len(names):
        raise TypeError(f"{function}() takes {len(names)} arguments but {len(args)} were given")
    if len(args) == 1 and required and required[0] not in kwargs:
        bound = {required[0]: args[0]}  # as in range(stop), where the first may be left out
    else:
        bound = dict(zip(names, args, strict=False))
    for name, value in kwargs.items():
        if name not in names:
            raise TypeError(f"{function}() has no argument {name!r}; it takes {', '.join(names)}")
        if name in bound:
            raise TypeError(f"{function}() got multiple values for argument {name!r}")
        bound[name] = value
    for name in required:
        if name not in bound:
            raise TypeError(f"{function}() is missing the argument {name!r}")
    return bound
