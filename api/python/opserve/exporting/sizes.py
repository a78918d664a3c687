"""The tracer's symbolic sizes, as a model file's dims, expressions and conditions."""

import functools
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import sympy
import torch
from torch.utils._sympy.functions import FloorDiv

from .dims import UNBOUNDED, Axis, Wish, usual_name
from .errors import ExportError, ExportWarning, UnsupportedError
from .guards import matters

Expression = int | dict[str, Any]

OPERATIONS = {
    "Add": "add",
    "Mul": "mul",
    "FloorDiv": "floordiv",
    "CleanDiv": "floordiv",
    "Mod": "mod",
    "PythonMod": "mod",
    "Min": "min",
    "Max": "max",
    "And": "min",
    "Or": "max",
}


class SizeError(UnsupportedError):
    """An expression that a model file cannot hold, but could if the sizes in it were fixed."""


def positive(value: Expression) -> Expression:
    """1 if it is, and otherwise 0."""
    return {"min": [{"max": [value, 0]}, 1]}


class Sizes:
    def __init__(self, inputs: Mapping[str, torch.Tensor], wishes: Mapping[Axis, Wish]) -> None:
        """`inputs` are the tracer's stand-ins."""
        self.dims: dict[str, dict[str, int]] = {}
        self.shapes: dict[str, list[int | str]] = {}
        self._symbols: dict[sympy.Expr, sympy.Expr] = {}  # the tracer's, in terms of dims
        self._names: dict[sympy.Expr, str] = {}
        self._traced: dict[sympy.Symbol, int] = {}
        self._environment: Any = None
        taken = {wish.name for wish in wishes.values()}
        for name, tensor in inputs.items():
            self.shapes[name] = []
            for dim, size in enumerate(tensor.shape):
                usual = usual_name(tensor, dim)
                free = usual and usual not in taken and usual not in self.dims
                label = usual if usual and free else f"{name}_{usual or dim}"
                self.shapes[name].append(self._declare(size, wishes.get((name, dim)), label))
        self._report_fixed(wishes)
        for size, name in self._names.items():
            self._solve(size, sympy.Symbol(name, integer=True))

    def _declare(self, size: Any, wish: Wish | None, label: str) -> int | str:
        if isinstance(size, int) or size.node.expr.is_number or not wish:
            return int(size)
        self._environment = size.node.shape_env
        name = self._names.setdefault(size.node.expr, wish.name or label)
        self._traced[sympy.Symbol(name, integer=True)] = size.node.hint
        bounds = self._environment.bound_sympy(size.node.expr)
        known = self.dims.setdefault(name, {"min": 1, "max": UNBOUNDED})
        # The tracer starts every range at 2, so that it need not ask whether sizes broadcast.
        known["min"] = max(known["min"], wish.min, int(bounds.lower) if bounds.lower > 2 else 1)
        known["max"] = int(min(known["max"], wish.max, bounds.upper))
        known["example"] = min(max(size.node.hint, known["min"]), known["max"])
        return name

    def _report_fixed(self, wishes: Mapping[Axis, Wish]) -> None:
        for (name, dim), wish in wishes.items():
            size = self.shapes[name][dim]
            text = f"the module fixes dim {dim} of {name} at {size}"
            if isinstance(size, int) and wish.required:
                raise ExportError(f"{text}, but dynamic_shapes has it free")
            if isinstance(size, int) and dim == 0 and len(self.shapes[name]) > 1:
                warnings.warn(text, ExportWarning, stacklevel=2)

    def _solve(self, size: sympy.Expr, dim: sympy.Symbol) -> None:
        """Most sizes are one symbol. Some are derived from one, as 2 * n + 1 is."""
        offset, term = size.as_coeff_Add()
        factor, symbol = term.as_coeff_Mul()
        if symbol is size:
            self._symbols[symbol] = dim
        elif symbol.is_Symbol:
            self._symbols.setdefault(symbol, FloorDiv(dim - offset, factor))

    def expression(self, size: Any) -> Expression:
        """For a SymInt."""
        return self._write(self._in_dims(size.node.expr))

    def _in_dims(self, value: sympy.Basic) -> sympy.Basic:
        if value.free_symbols - self._symbols.keys():
            raise UnsupportedError("a size or number that depends on a tensor's data")
        return value.xreplace(self._symbols)

    def _write(self, value: sympy.Basic) -> Expression:
        kind, parts = type(value).__name__, value.args
        if value.is_Integer or kind in ("BooleanTrue", "BooleanFalse"):
            return int(value) if value.is_Integer else int(bool(value))
        if value.is_Symbol:
            return {"dim": str(value)}
        if kind in ("Pow", "PowByNatural") and parts[1].is_Integer and 0 < parts[1] <= 16:
            return self._combine("mul", [parts[0]] * int(parts[1]))
        if kind in OPERATIONS:
            return self._combine(OPERATIONS[kind], parts)
        if kind == "Not":
            return {"sub": [1, self._write(parts[0])]}
        if value.is_Relational:
            return self._compare(value)
        if kind in ("CeilToInt", "FloorToInt", "TruncToInt"):
            return self._round(kind, parts[0])
        raise SizeError(f"arithmetic on sizes that is not on integers: {value}")

    def _combine(self, operation: str, parts: Iterable[sympy.Basic]) -> Expression:
        return functools.reduce(lambda a, b: {operation: [a, b]}, map(self._write, parts))

    def _compare(self, relation: Any) -> Expression:
        above = self._write(relation.lhs - relation.rhs)
        below = self._write(relation.rhs - relation.lhs)
        operator = {"==": "!=", "<=": ">", ">=": "<"}.get(relation.rel_op, relation.rel_op)
        holds = positive({">": above, "<": below, "!=": {"max": [above, below]}}[operator])
        return holds if operator == relation.rel_op else {"sub": [1, holds]}

    def _round(self, kind: str, value: Any) -> Expression:
        """Rounds a quotient of sizes, as in math.ceil(n / 2)."""
        if type(value).__name__ != "IntTrueDiv":
            raise SizeError(f"arithmetic on sizes that is not on integers: {value}")
        top, bottom = value.args
        if kind == "CeilToInt":
            return {"sub": [0, self._combine("floordiv", (-top, bottom))]}
        floor = self._combine("floordiv", (top, bottom))
        if kind == "FloorToInt":
            return floor
        return {"add": [{"max": [floor, 0]}, {"min": [self._round("CeilToInt", value), 0]}]}

    def conditions(self, branches: set[Any]) -> dict[str, Expression]:
        """What the traced path through the module assumed of sizes, beyond their ranges."""
        environment, found = self._environment, {}
        if environment is None:
            return {}
        facts = [guard.expr for guard in environment.guards if matters(guard, branches)]
        facts += [
            sympy.Eq(size, sympy.Symbol(name, integer=True))
            for size, name in self._names.items()
            if not size.is_Symbol
        ]
        for fact in map(environment.replace, facts):
            condition = fact.xreplace(self._symbols)
            if condition.free_symbols and not self._is_range(condition):
                found[condition_text(condition)] = self._write(self._allowing_ones(condition))
        return found

    def _allowing_ones(self, condition: Any) -> Any:
        """Some hold only because a size was traced as 2 or more, as `batch * n != n` does."""
        ones = [
            sympy.Eq(dim, 1)
            for dim in sorted(condition.free_symbols, key=str)
            if not isinstance(condition, sympy.Eq)
            and self.dims[str(dim)]["min"] == 1
            and self._fails(condition, {**self._traced, dim: 1})
        ]
        return sympy.Or(condition, *ones)

    def _fails(self, condition: Any, sizes: Mapping[Any, int]) -> bool:
        try:
            return not condition.xreplace({dim: sympy.Integer(n) for dim, n in sizes.items()})
        except (ArithmeticError, AssertionError):
            return False

    def _is_range(self, condition: Any) -> bool:
        if not condition.is_Relational or not condition.lhs.is_Symbol or condition.rhs.free_symbols:
            return False
        sizes = self.dims.get(str(condition.lhs), {}).values()
        is_bound = condition.rel_op not in ("==", "!=")
        return is_bound and all(condition.subs(condition.lhs, size) for size in sizes)


def condition_text(condition: Any) -> str:
    if condition.is_Relational:
        return f"{condition.lhs} {condition.rel_op} {condition.rhs}"
    return str(condition)
