"""How the rig's inner loops are compiled."""

from ...core.compiling import kernel

# Without forceinline, a call between loops rounds differently once it comes from Numba's cache.
compiled = kernel(fastmath=True, error_model="numpy", forceinline=True)
