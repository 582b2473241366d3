"""Data that is in Arrow's format already, by Arrow's PyCapsule interface."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p, py_object
from typing import Any


class _Schema(ctypes.Structure):
    pass


_Schema._fields_ = (
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(_Schema))),
    ("dictionary", c_void_p),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
)

_GetSchema = CFUNCTYPE(c_int, c_void_p, c_void_p)  # the first member of a stream
_address_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def exports_arrow(X: Any) -> bool:
    return hasattr(X, "__arrow_c_stream__") or hasattr(X, "__arrow_c_array__")


class ArrowSource:
    """A frame or a column. Its capsules release what they hold when they are freed."""

    def __init__(self, source: Any) -> None:
        self._source, self._unread = source, False
        self._capsules: tuple[Any, ...] = ()
        self.width = 1

    def __len__(self) -> int:
        """Raises TypeError if it does not know its rows, as a reader of batches does not."""
        return len(self._source)

    def addresses(self) -> tuple[int, int | None]:
        """Of a stream that nothing has read, and None; or of an array, and of its schema."""
        source = self._source
        if not self._unread:
            is_stream = hasattr(source, "__arrow_c_stream__")
            self._capsules = (
                (source.__arrow_c_stream__(),) if is_stream else source.__arrow_c_array__()
            )
        self._unread = False
        if len(self._capsules) == 1:
            return _address_in(self._capsules[0], b"arrow_array_stream"), None
        schema, array = self._capsules
        return _address_in(array, b"arrow_array"), _address_in(schema, b"arrow_schema")

    def find_fields(self) -> list[str]:
        """Sets the width, and returns a frame's names. A lone column has none."""
        address, described = self.addresses()
        self._unread = True
        if described:
            return self._names_in(_Schema.from_address(described))
        schema = _Schema()
        if _GetSchema.from_address(address)(address, byref(schema)):
            raise ValueError("the Arrow stream failed to give its schema")
        try:
            return self._names_in(schema)
        finally:
            schema.release(byref(schema))

    def _names_in(self, schema: _Schema) -> list[str]:
        if schema.format != b"+s":
            return []
        self.width = schema.n_children
        return [(child[0].name or b"").decode() for child in schema.children[: self.width]]
