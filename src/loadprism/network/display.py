"""How a result shows itself, in a terminal and in a notebook."""

import html
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

_FORMAT: dict[str, Any] = {
    "index": False,
    "max_rows": 80,
    "na_rep": "",
    "float_format": "{:,.3f}".format,
}


class Displayed:
    """A result whose `shown` parts are followed by the sites that failed."""

    def shown(self) -> list[str | pd.DataFrame]:
        raise NotImplementedError

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        yield from self.shown()
        failures: Mapping[str, str] = getattr(self, "failures", {})
        if failures:
            yield pd.DataFrame(failures.items(), columns=["site", "failed because"])

    def __repr__(self) -> str:
        return "\n\n".join(
            p if isinstance(p, str) else p.to_string(**_FORMAT) for p in self._parts()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(p)}</p>" if isinstance(p, str) else p.to_html(border=0, **_FORMAT)
            for p in self._parts()
        )
