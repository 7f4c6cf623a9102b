"""Read pickles of arrays and plain containers, as WESAD and DEAP are published, without running anything from them.

Even NumPy's own constructors are unsafe: given an object dtype, they take the file's bytes for pointers. So a pickle
gets substitutes, which only ever view its bytes as numbers.
"""

import pickle
import re
from typing import IO, Any, ClassVar

import numpy as np

from pulsegate.core.errors import PulsegateError


class _Dtype:
    def __init__(self, code: str, *flags: object) -> None:
        if not re.fullmatch(r"[biuf][1248]|[SU][0-9]{1,4}", code):
            raise PulsegateError(f"the pickle holds an array of type {code}, where only numbers and text are allowed")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *placeholders: object) -> None:
        self.values = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran_order, data = state[-4:]
        self.values = _build_array(data, dtype, shape, "F" if fortran_order else "C").values


def _convert_to_bytes(data: str | bytes = b"", encoding: str = "") -> bytes:
    """Python 2's strings were bytes, and arrive as Latin-1 text."""
    return data.encode("latin1") if isinstance(data, str) else data


def _build_array(data: str | bytes, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> _Array:
    array = _Array()
    array.values = np.frombuffer(_convert_to_bytes(data), dtype.dtype).reshape(shape, order=order)
    return array


def _build_scalar(dtype: _Dtype, data: str | bytes) -> Any:
    return _build_array(data, dtype, (), "C").values.item()


_SUBSTITUTES = {
    ("numpy", "ndarray"): _Array,
    ("numpy", "dtype"): _Dtype,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): _build_scalar,
    ("numpy.core.numeric", "_frombuffer"): _build_array,
    ("_codecs", "encode"): _convert_to_bytes,
    ("__builtin__", "bytes"): _convert_to_bytes,
}


class _Unpickler(pickle._Unpickler):
    """Based on the Python implementation, because the C one allocates any size that the file declares."""

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    dispatch[pickle.BYTEARRAY8[0]] = dispatch[pickle.BINBYTES8[0]]  # the same layout, without allocating first

    def find_class(self, module: str, name: str) -> Any:
        substitute = _SUBSTITUTES.get((module.replace("numpy._core", "numpy.core"), name))
        if substitute is None:
            raise PulsegateError(f"the pickle refers to {module}.{name}, and may hold only arrays and plain containers")
        return substitute


class ArrayPickle:
    """The content of a pickle of nested dictionaries."""

    def __init__(self, file: IO[bytes]) -> None:
        self._content = _Unpickler(file, encoding="latin1").load()

    def find_array(self, *keys: str) -> np.ndarray | None:
        """The array under these keys, whatever their case."""
        content = self._content
        for key in keys:
            entries = content.items() if isinstance(content, dict) else ()
            content = next((value for name, value in entries if isinstance(name, str) and name.lower() == key), None)
        return content.values if isinstance(content, _Array) else None

    def get_array(self, *keys: str) -> np.ndarray:
        values = self.find_array(*keys)
        if values is None:
            raise PulsegateError(f"the pickle has no array {'/'.join(keys)}")
        return values
