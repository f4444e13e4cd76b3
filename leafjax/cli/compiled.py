"""Compiled programs, kept from one command to the next."""

import os

from leafjax.io.files import cache_folder


def keep_compiled_code() -> None:
    """Call it before JAX is imported. Compiling takes longer than counting a hundred photos."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
