"""A page that works offline: Jinja2 with autoescape, and the scripts that draw its parts."""

import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from loadprism import __version__
from loadprism.io.folder import SYNTHETIC
from loadprism.network.network import Network
from loadprism.report.parts import Drawn, listing
from loadprism.report.wording import DATE_TIME, plain

_SCRIPTS = ("state", "plot", "timeline", "listing", "map", "page")


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


def about(network: Network) -> dict[str, Any]:
    """What every page says of its network."""
    is_synthetic = any(note.startswith(SYNTHETIC) for note in network.notes)
    return {"name": network.name or "Network", "is_synthetic": is_synthetic}


def made_now() -> str:
    return f"made {pd.Timestamp.now('UTC'):{DATE_TIME}} UTC"


def script() -> Markup:
    return Markup("\n".join(_static(f"{name}.js") for name in _SCRIPTS))


def style() -> Markup:
    return Markup(_static("page.css"))


@functools.cache
def _static(name: str) -> str:
    return (resources.files("loadprism.report") / "static" / name).read_text("utf-8")


def _failure_listing(failures: Mapping[str, str]) -> Drawn:
    rows = [(name, plain(reason)) for name, reason in failures.items()]
    return listing("failed", "sites", ("Site", "Why"), rows, labels=2)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("loadprism.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        script=script,
        style=style,
        failure_listing=_failure_listing,
        version=__version__,
        is_synthetic=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
