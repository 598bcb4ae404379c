"""How the rig's inner loops are compiled."""

from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"nogil": True, "cache": True, "fastmath": True, "error_model": "numpy"}
# A call that is not inlined reaches differently rounded code once it comes from the cache.
_OPTIONS["forceinline"] = True
compiled = numba.njit(**_OPTIONS)
_UNCOUNTED: dict[str, Any] = {"_nrt": False}
borrowing = numba.njit(**_OPTIONS, **_UNCOUNTED)
"""For loops that allocate nothing. Counting references to slices would make threads queue."""
