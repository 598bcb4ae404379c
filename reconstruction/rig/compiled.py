"""How the rig's inner loops are compiled."""

from typing import Any

from ...core.compiling import kernel

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
# A call that is not inlined reaches differently rounded code once it comes from the cache.
_OPTIONS["forceinline"] = True
compiled = kernel(**_OPTIONS)
_UNCOUNTED: dict[str, Any] = {"_nrt": False}
borrowing = kernel(**_OPTIONS, **_UNCOUNTED)
"""For loops that allocate nothing. Counting references to slices would make threads queue."""
