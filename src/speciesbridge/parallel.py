"""Threads: a map whose results do not depend on their count, and compiled code that runs in them."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

MAX_THREAD_COUNT = 4  # each task holds its own temporaries, and the GIL limits the gain of more


def map_in_threads[Item, Value](function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    """Yield `function(item)` in order, with a bounded read-ahead, since `items` may be a whole file."""
    thread_count = min(pa.cpu_count(), MAX_THREAD_COUNT)  # Arrow's count honors OMP_NUM_THREADS
    if thread_count == 1 or (isinstance(items, Sized) and len(items) == 1):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, items, buffersize=thread_count)


@contextlib.contextmanager
def open_background_task[Value](
    function: Callable[..., Value], *arguments: Any
) -> Iterator[Callable[[], Value]]:
    """Start `function` in a thread, and yield a function that waits for its result.

    With a limit of one thread, it runs when its result is first needed. It must not look up labels in a
    pandas index that the caller also uses, since that is not thread-safe.
    """
    if pa.cpu_count() == 1:
        yield functools.cache(functools.partial(function, *arguments))
        return
    with ThreadPoolExecutor(1) as executor:
        yield executor.submit(function, *arguments).result


def run_in_blocks(function: Callable[[slice], None], length: int, block_size: int) -> None:
    """Call `function` in threads on consecutive slices of `range(length)`. It writes its own output."""
    list(map_in_threads(function, list_blocks(length, block_size)))


def list_blocks(length: int, block_size: int) -> list[slice]:
    """Split `range(length)` into slices of `block_size`, or of 1 if that is 0."""
    starts = range(0, length, max(block_size, 1))
    return [slice(start, min(start + starts.step, length)) for start in starts]


def compile_without_gil(function: Callable[..., Any], **options: Any) -> Any:
    """JIT-compile `function` with numba's `options`, and with a disk cache if a directory is writable."""
    from numba import njit

    dispatcher = njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # no cache directory is writable
        dispatcher.enable_caching()
    return dispatcher
