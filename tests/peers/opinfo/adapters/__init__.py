"""Each module here has `CHECKS`, a list of `Check`, for one family of ops."""

import importlib
import pkgutil

from ..check import Check


def checks_for(op: str) -> list[Check]:
    modules = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    checks = [check for name in modules for check in importlib.import_module(name).CHECKS]
    return [check for check in checks if check.op == op] or [Check(op)]
