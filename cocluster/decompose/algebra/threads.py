"""Keeps the linear algebra on one thread."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    """The products here are small: threads gain little, and on a busy machine they wait on each other."""
    return _controller().limit(limits=1, user_api="blas")
