"""Settings of the command line's own process that make every command faster."""

import atexit
import ctypes
import gc
import importlib.util
import os
import sys

# SciPy reads every attribute of NumPy, which would import these and their dependencies. No command uses them.
_UNUSED_NUMPY_MODULES = ("f2py", "testing")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_GC_THRESHOLD = 300_000  # above the number of objects that the imports of a command create


def configure_process() -> None:
    """Call before a command imports its libraries."""
    # Imports create many objects and little garbage, so a collection, now or at exit, finds nothing.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)
    # By default, OpenBLAS's idle threads spin for 2**26 cycles after each product, and slow the others.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    _retain_freed_memory()
    for name in _UNUSED_NUMPY_MODULES:
        _import_lazily("numpy", name)


def _retain_freed_memory() -> None:
    """Let glibc reuse freed arrays. By default it unmaps them, and each new one faults its pages in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def _import_lazily(package: str, name: str) -> None:
    """Bind the submodule `name` of `package`, to be executed when one of its attributes is first read."""
    if f"{package}.{name}" in sys.modules or (spec := importlib.util.find_spec(f"{package}.{name}")) is None:
        return
    assert spec.loader is not None
    spec.loader = importlib.util.LazyLoader(spec.loader)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    setattr(sys.modules[package], name, module)
