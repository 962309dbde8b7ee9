"""All that a person can do on the page. An action is a function from a tab and its arguments to the next tab."""

from collections.abc import Callable

from pydantic import ConfigDict, validate_call

from callbacks.actions import fitting, importing, inspecting, keeping, lines, maps, opening, preparing, robust, viewing
from callbacks.loop.page import Tab

_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))

ACTIONS: dict[str, Callable[..., Tab]] = {
    action.__name__: _checked(action)
    for module in (fitting, importing, inspecting, keeping, lines, maps, opening, preparing, robust, viewing)
    for action in module.ACTIONS
}
FORM_ACTIONS = {action.__name__ for module in (fitting, importing, preparing) for action in module.ACTIONS}
"""Those that change or apply the form for the next fit."""
