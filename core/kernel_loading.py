"""Loading a kernel's stored machine code without starting Numba's compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):
    """Numba's own cache first imports all that could be compiled, with SciPy's linear algebra.

    That takes half a second. Stored code needs only the runtime that allocates arrays, and a
    compilation imports the rest for itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
