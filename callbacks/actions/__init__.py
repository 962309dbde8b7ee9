"""All that a person can do on the page. An action is any public function here that returns the next tab."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules

from pydantic import ConfigDict, validate_call

from callbacks.loop.page import Tab

_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))

ACTIONS: dict[str, Callable[..., Tab]] = {
    name: _checked(found)
    for module in iter_modules(__path__)
    for name, found in vars(import_module(f"{__name__}.{module.name}")).items()
    if not name.startswith("_") and getattr(found, "__annotations__", {}).get("return") is Tab
}
FORM_ACTIONS = {name for name, it in ACTIONS.items() if it.__module__.endswith(("fitting", "importing", "preparing"))}
"""Those that change or apply the form for the next fit."""
