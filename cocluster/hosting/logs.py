"""The operator's log. It holds no user's data, so an exception appears by its kind and place, without its message."""

import logging
import traceback
from typing import Any


class _Formatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        return "".join(traceback.format_tb(ei[2])) + ei[0].__name__


def start() -> None:
    """Log to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("cocluster").setLevel(logging.INFO)
    # Waitress warns whenever a request waits for a thread, which every page load causes.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
