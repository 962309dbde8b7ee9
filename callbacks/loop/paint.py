"""Sends the browser only those parts of a screen whose inputs have changed."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from dash import html

from layouts import ids
from layouts.controls import Props


@dataclass(frozen=True)
class Part:
    """Some properties of one component.

    Attributes
    ----------
    id : str
        The component.
    inputs
        All that the properties depend on; its ``repr`` is compared with that of the last request.
    build : callable
        Returns the properties.
    patch : (inputs, callable), optional
        A cheaper update, for when only these further inputs have changed.
    live : bool
        False for a part that can wait until a drag rests or ends.
    sketch : callable, optional
        Stands in for a slow `build` until then.
    """

    id: str
    inputs: object
    build: Callable[[], Props]
    patch: tuple[object, Callable[[], Props]] | None = None
    live: bool = True
    sketch: Callable[[], Props] | None = None


@dataclass(frozen=True)
class Screen:
    """Components that stay while `inputs` does, and the parts within them."""

    inputs: object
    layout: Callable[[], list[Any]]
    parts: Iterable[Part] = ()


def children(name: str, build: Callable[..., Any], *args: Any, live: bool = True) -> Part:
    """Return the part that fills a component with ``build(*args)``."""
    return Part(name, args, lambda: {"children": build(*args)}, live=live)


def fixed(name: str, props: Props) -> Part:
    """Return a part whose properties cost nothing to work out."""
    return Part(name, props, lambda: props)


def paint(screen: Screen, shown: dict[str, str], dragging: bool) -> tuple[dict[str, Props], dict[str, str]]:
    """Return the properties to set, by component, and the digests of what the browser will then show."""
    is_new = shown.get(ids.SCREEN) != _digest(screen.inputs)
    digests = {ids.SCREEN: _digest(screen.inputs)} if is_new else dict(shown)
    updates: dict[str, Props] = {}
    for part in screen.parts:
        if dragging and not part.live and not is_new:
            continue
        main, detail = _digest(part.inputs), _digest(part.patch[0]) if part.patch else ""
        before = digests.get(part.id, "")
        if dragging and part.sketch and not before.startswith(main):
            main = f"~{main}"
            if before != main + detail:
                updates[part.id] = part.sketch()
        elif not before.startswith(main):
            updates[part.id] = part.build()
        elif part.patch and before != main + detail:
            updates[part.id] = part.patch[1]()
        digests[part.id] = main + detail
    if not is_new:
        return updates, digests
    root = html.Div(screen.layout())
    for name, props in updates.items():
        for prop, value in props.items():
            setattr(root[name], prop, value)
    return {ids.SCREEN: {"children": root.children}}, digests


def _digest(inputs: object) -> str:
    return hashlib.blake2s(repr(inputs).encode(), digest_size=6).hexdigest()
