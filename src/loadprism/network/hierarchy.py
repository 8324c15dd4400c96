"""Which sites and groups lie under which. A group has no meter: its power is its members' sum."""

from collections.abc import Container, Iterator, Mapping
from functools import cached_property

from loadprism.network.errors import InputError
from loadprism.network.site import Site


class Hierarchy:
    def __init__(self, sites: Mapping[str, Site], groups: Mapping[str, Site]) -> None:
        self._groups, self._all = groups, {**sites, **groups}

    def above(self, name: str) -> list[str]:
        """The parent, its parent, and so on."""
        line = {name: None}
        while (site := self._all.get(name)) and site.parent:
            if (name := site.parent) in line:
                circle = " → ".join([*[*line][[*line].index(name) :], name])
                raise InputError(
                    f"The sites' parents run in a circle: {circle}. Empty one of them."
                )
            line[name] = None
        return [*line][1:]

    @cached_property
    def _children(self) -> dict[str, list[Site]]:
        children: dict[str, list[Site]] = {}
        for site in self._all.values():
            # A generator behind a substation is already in that one's meter.
            if site.parent and not site.behind:
                children.setdefault(site.parent, []).append(site)
        return children

    def members(self, group: str) -> list[str]:
        """The metered sites whose sum it is. A metered parent stands for all that is under it."""
        return list(self._under(group, through=self._groups))

    def leaves(self, name: str) -> list[str]:
        """The metered sites at the bottom of the tree under it; itself, if there are none."""
        return list(self._under(name, through=self._children)) or [name]

    def _under(self, name: str, through: Container[str]) -> Iterator[str]:
        waiting = self._children.get(name, [])[::-1]
        while waiting:
            site = waiting.pop()
            if site.name in through:
                waiting += self._children.get(site.name, [])[::-1]
            else:
                yield site.name
