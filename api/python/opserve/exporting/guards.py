"""Which of the tracer's assumptions about sizes the traced graph depends on."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

# Where PyTorch assumes things only to work out strides, which a model file does not hold.
LAYOUT_CODE = ("contiguous", "_reshape_view_helper", "infer_size", "non_overlapping", "stride")

# That there is no shortcut: sizes differ, or do not broadcast. Max(1, n) is part of a stride.
GENERAL_CASE = re.compile(r"Ne\(.*|.* > 1|.* >= 2|1 < .*|2 <= .*|.*Max\(1, .*")


def is_in_module(frame: Any) -> bool:
    """Whether the code that asks is a module's, or else PyTorch's own machinery."""
    while frame.f_code.co_name == "__bool__":  # that of a size, as in `if size % 2`
        frame = frame.f_back
    return not re.match(r"torch\b(?!\.nn\.)", frame.f_globals.get("__name__", ""))


@contextlib.contextmanager
def noting_branches() -> Iterator[set[Any]]:
    """Collects the assumptions that a module's own `if` on a size makes while it is traced."""
    branches: set[Any] = set()
    decide = torch.SymBool.__bool__

    def decide_and_note(question: Any) -> Any:
        if not getattr(question.node, "shape_env", None):  # a constant
            return decide(question)
        guards = question.node.shape_env.guards
        known, answer = len(guards), decide(question)
        if is_in_module(sys._getframe(1)):
            # The tracer does not repeat an assumption that an op has made already.
            asked = question.node.expr
            branches.update([asked, ~asked], (guard.expr for guard in guards[known:]))
        return answer

    with mock.patch.object(torch.SymBool, "__bool__", decide_and_note):
        yield branches


def matters(guard: Any, branches: set[Any]) -> bool:
    if guard.expr in branches:
        return True
    place = str(getattr(getattr(guard, "sloc", None), "framework_loc", ""))
    file, _, function = place.rpartition(" in ")
    is_layout = file.startswith("_") and any(word in function for word in LAYOUT_CODE)
    return not is_layout and not GENERAL_CASE.fullmatch(str(guard.expr))
