"""NumPy arrays and torch tensors, to and from what the wire holds. torch is never imported here."""

import itertools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# By their names in safetensors. NumPy has no bfloat16, so its bits are held as int16.
NAMES = {
    "BOOL": "bool",
    "U8": "uint8",
    "I8": "int8",
    "U16": "uint16",
    "I16": "int16",
    "U32": "uint32",
    "I32": "int32",
    "U64": "uint64",
    "I64": "int64",
    "F16": "float16",
    "BF16": "bfloat16",
    "F32": "float32",
    "F64": "float64",
}
STORAGE = {code: np.dtype("int16" if code == "BF16" else name) for code, name in NAMES.items()}
CODES = {dtype: code for code, dtype in STORAGE.items() if code != "BF16"}


Stored = tuple[str, NDArray[Any]]  # a dtype's code, and an array of its STORAGE with any strides


def is_torch(value: object) -> bool:
    """Whether `value` is a torch tensor or dtype."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, (torch.Tensor, torch.dtype))


def any_is_torch(*groups: Iterable[object]) -> bool:
    return "torch" in sys.modules and any(map(is_torch, itertools.chain(*groups)))


def is_tensor(value: object) -> bool:
    return hasattr(value, "__array__")


def store(name: str, value: Any) -> Stored:
    if type(value) is not np.ndarray:
        if is_torch(value):
            return store_torch(name, value)
        if hasattr(value, "mask") and np.ma.is_masked(value):
            raise TypeError(f"{name} has masked elements, which a tensor cannot hold; fill them")
        value = np.asarray(value)
    if code := CODES.get(value.dtype):
        return code, value
    if not value.dtype.isnative:
        return store(name, value.astype(value.dtype.newbyteorder("=")))
    if value.dtype.name == "bfloat16":
        return "BF16", value.view(np.int16)
    raise TypeError(f"{name} has dtype {value.dtype}; opserve takes {', '.join(NAMES.values())}")


def store_torch(name: str, tensor: Any) -> Stored:
    torch = sys.modules["torch"]
    if tensor.dtype is torch.bfloat16:
        return "BF16", tensor.resolve_neg().view(torch.int16).numpy(force=True)
    return store(name, tensor.numpy(force=True))


def to_numpy(stored: Stored) -> NDArray[Any]:
    code, array = stored
    if code != "BF16":
        return array
    try:
        import ml_dtypes
    except ImportError as error:
        raise ImportError("a bfloat16 result in NumPy needs: pip install ml_dtypes") from error
    viewed: NDArray[Any] = array.view(ml_dtypes.bfloat16)
    return viewed


def to_torch(stored: Stored) -> Any:
    torch = sys.modules["torch"]
    code, array = stored
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if code == "BF16" else tensor


def to_plain(value: Any) -> Any:
    """A param that JSON does not know, as one that it does."""
    if value is float or value is int:  # as PyTorch reads them, on every platform
        return f"{value.__name__}64"
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    if is_tensor(value):
        return value.tolist()
    if is_torch(value):
        return str(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"cannot send {value!r}: it is not a tensor, number, string, dtype or list")
