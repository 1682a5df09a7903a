"""The fast path's arithmetic, which numba compiles for the user's processor on first use."""
