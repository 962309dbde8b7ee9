"""How the modes of a tensor correspond when its file is read another way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class ModeMap:
    """The modes before and after a file is read another way: each one's name, by its name in the file."""

    old: Mapping[str, str]
    new: Mapping[str, str]

    def name(self, mode: str | int | None) -> str | None:
        """Return what a mode, given by its old name or position, is now called; None if it is gone."""
        for position, (read, name) in enumerate(self.old.items()):
            if mode in (position, name):
                return self.new.get(read)
        return None

    def names(self, modes: Sequence[str | int]) -> list[str]:
        """Return the new names of those modes that are left."""
        return [name for mode in modes if (name := self.name(mode))]

    def position(self, mode: str | int | None) -> int | None:
        """Return where a mode now stands."""
        return [*self.new.values()].index(name) if (name := self.name(mode)) else None

    def each(self, values: Sequence[T], default: Any = None) -> list[T]:
        """Rearrange one value a mode. A new mode gets the `default`."""
        by_mode = dict(zip(self.old, values, strict=False))
        return [by_mode.get(read, default) for read in self.new]

    @property
    def keeps_all(self) -> bool:
        """Whether the modes are the same, whatever their names and order."""
        return self.old.keys() == self.new.keys()
