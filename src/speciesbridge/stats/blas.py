"""Thread limits that make results independent of the number of cores."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import scipy.linalg  # noqa: F401  # loads SciPy's own BLAS, so that the controller finds it
from threadpoolctl import OpenBLASController, ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")
_SHARED_POOLS = _BLAS.select(threading_layer="pthreads").lib_controllers  # their limit is process-wide
_LOCK = threading.Lock()
_saved_sizes: list[list[int]] = []  # a stack with one entry per open context; the first is the original


def _resize_shared_pools(sizes: list[int]) -> None:
    # threadpoolctl ignores all threads but the controlling one, and the last context may exit in any thread.
    OpenBLASController.clear_controlling_thread(force=True)
    for pool, size in zip(_SHARED_POOLS, sizes, strict=True):
        pool.set_num_threads(size)
    OpenBLASController.clear_controlling_thread()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Use one BLAS thread, as rounding depends on the count, until the last overlapping context exits."""
    with _LOCK:
        _saved_sizes.append([pool.num_threads for pool in _SHARED_POOLS])
        _resize_shared_pools([1] * len(_SHARED_POOLS))
    try:
        with _BLAS.limit(limits=1):  # for libraries with a thread-local limit, such as MKL
            yield
    finally:
        with _LOCK:
            _resize_shared_pools(_saved_sizes.pop())


@contextmanager
def open_thread_map(is_parallel: bool, max_thread_count: int | None = None) -> Iterator[Callable[..., Any]]:
    """Yield a `map` that, if `is_parallel`, uses as many threads as the BLAS limit allows."""
    thread_count = min((library.num_threads for library in _BLAS.lib_controllers), default=1)
    thread_count = min(thread_count, max_thread_count or thread_count)
    executor = ThreadPoolExecutor(thread_count)  # starts no thread until it is used
    try:
        yield executor.map if is_parallel and thread_count > 1 else map
    finally:
        executor.shutdown(cancel_futures=True)  # an error or interrupt does not wait for queued items
