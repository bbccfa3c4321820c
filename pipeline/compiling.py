"""How loops are compiled: on first use, into numba's cache, and free of Python's lock."""

from numba import njit

exact_kernel = njit(nogil=True, cache=True, error_model="numpy")
kernel = njit(nogil=True, cache=True, error_model="numpy", fastmath=True)
"""May reorder sums so as to vectorise them, and assumes that no value is NaN or infinite."""
