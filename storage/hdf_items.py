"""Attributes and datasets that give what h5py's would, but sooner for the usual small reads.

Opening a capture makes about a hundred of those, and listing a project opens thousands.
"""

from typing import Any

import h5py
import numpy as np

_SCALARS = [
    (dtype, h5py.h5t.py_create(dtype, logical=True), h5py.h5t.py_create(dtype))
    for dtype in map(np.dtype, (h5py.string_dtype(), "i8", "f8", "u4", "?"))
]
"""What we write: NumPy's type, and HDF5's in the file and in memory."""


class Attributes(h5py.AttributeManager):
    """Each is read only once, so the file must not change."""

    def __init__(self, group: h5py.HLObject) -> None:
        super().__init__(group)
        self._values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def plain_values(self) -> dict[str, Any]:
        """All of them, as Python's own types."""
        values = {name: self[name] for name in self}
        return {
            name: value if type(value) is str else np.asarray(value).tolist()
            for name, value in values.items()
        }

    def _read(self, name: str) -> Any:
        attribute = h5py.h5a.open(self._id, self._e(name))
        datatype = attribute.get_type()
        # HDF5 crashes on a type of variable length that is neither a sequence (0) nor text (1).
        if datatype.get_class() == h5py.h5t.VLEN and datatype.encode()[3] & 0x0F > 1:
            raise ValueError(f"its attribute '{name}' has no type")
        if attribute.get_space().get_simple_extent_type() == h5py.h5s.SCALAR:
            for dtype, stored, in_memory in _SCALARS:
                if datatype.equal(stored):
                    attribute.read(array := np.zeros((), dtype), in_memory)
                    value: Any = array[()]
                    return value.decode(errors="surrogateescape") if dtype.hasobject else value
        return super().__getitem__(name)


class WholeDataset(h5py.Dataset):
    """Reads all its numbers or fixed-length texts without working out a selection."""

    def __getitem__(self, args: Any, new_dtype: Any = None) -> Any:
        is_all = args == slice(None) if type(args) is slice else type(args) is tuple and not args
        if is_all and new_dtype is None:
            shape, dtype = self.id.shape, self.id.dtype
            if (shape or (shape == () == args)) and dtype.kind in "uifS":
                self.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values := np.zeros(shape, dtype))
                return values if shape else values[()]
        return super().__getitem__(args, new_dtype)

    @property
    def attrs(self) -> Any:
        return Attributes(self)
