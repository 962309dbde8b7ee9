"""Work on every core, in pieces that do not depend on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from cocluster.cores import n_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_controller = cache(ThreadpoolController)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_cores(), "cocluster")


if hasattr(os, "register_at_fork"):  # a forked process has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def one_thread() -> AbstractContextManager[object]:
    """Keep BLAS to the thread that calls it. Its own threads wait on each other when the machine is busy."""
    return _controller().limit(limits=1, user_api="blas")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return the results in order. The caller takes part, so it never waits for a pool that others are using."""
    if len(items) < 2:
        return [work(item) for item in items]
    results, left = dict[int, Result](), iter(range(len(items)))

    def drain() -> None:
        try:
            for n in left:
                results[n] = work(items[n])
        finally:
            deque(left, 0)  # after an error, nothing more is begun

    # The context carries NumPy's error state.
    helpers = [_pool().submit(copy_context().run, drain) for _ in range(min(n_cores(), len(items)) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[n] for n in range(len(items))]
