"""A page that works offline: Jinja2 with autoescape, and Altair charts drawn by one bundle."""

import functools
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import resources
from typing import TYPE_CHECKING, Any

import jinja2
import vl_convert
from markupsafe import Markup

from loadprism import __version__
from loadprism.devices import part_styles

if TYPE_CHECKING:
    import altair as alt

COLOURS = {
    "observed": "#1c2430",
    "warm": "#d9593d",
    "left_out": "#c2255c",
    "accent": "#2b5fa8",
}


def render(template: str, **context: Any) -> str:
    """A page from a template that extends `base.html`."""
    return _environment().get_template(template).render(**context)


def chart_spec(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """A chart as Vega-Lite. Validating it would take longer than fitting a site; tests do that."""
    import altair as alt

    with alt.data_transformers.disable_max_rows():
        spec = chart.to_dict(validate=False)
    spec.pop("config", None)
    return spec


@functools.cache
def start_bundling() -> Future[str]:
    """Vega as one script. That takes a second, which a command can spend on its own work."""
    return ThreadPoolExecutor(1).submit(vl_convert.javascript_bundle)  # type: ignore[call-arg]


def scripts() -> Markup:
    """Vega and the code that draws charts, safe inside a script element."""
    bundle = start_bundling().result().replace("</script", r"<\/script")
    return Markup(f"{bundle}\n{static('charts.js')}")


@functools.cache
def static(name: str) -> Markup:
    """One of the package's own scripts or style sheets."""
    return Markup((resources.files("loadprism.report") / "static" / name).read_text("utf-8"))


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
        scripts=scripts, static=static, colours=COLOURS, parts=part_styles, version=__version__
    )
    environment.filters["chart_spec"] = chart_spec
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": str}
    return environment
