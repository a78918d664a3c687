"""A client for opserve: tensor ops and models over HTTP, with NumPy or PyTorch tensors."""

from typing import TYPE_CHECKING, Any

from .client import Client
from .errors import Error
from .local import serve
from .targets import Model, Result, Target

if TYPE_CHECKING:
    from .exporting import export as export

__version__ = "0.1.0"
__all__ = ["Client", "Error", "Model", "Result", "Target", "serve"]


def __getattr__(name: str) -> Any:
    if name == "export":  # on first use, since it imports torch
        from .exporting import export

        return export
    raise AttributeError(f"module 'opserve' has no attribute {name!r}")
