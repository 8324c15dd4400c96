"""Split a substation's net power into demand, heating and hidden generation, and forecast it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loadprism.convex.options import ModelOptions as ModelOptions
    from loadprism.convex.site_model import SiteModel as SiteModel
    from loadprism.io.open import open_network as open_network
    from loadprism.network.errors import InputError as InputError
    from loadprism.network.network import Network as Network
    from loadprism.network.site import Site as Site
    from loadprism.pipeline.backtest import backtest as backtest
    from loadprism.pipeline.check import check as check
    from loadprism.pipeline.demo import demo as demo
    from loadprism.pipeline.fit import fit as fit
    from loadprism.pipeline.forecast import forecast as forecast
    from loadprism.pipeline.study import study as study
    from loadprism.pipeline.train import train as train
    from loadprism.pipeline.weather import weather as weather
    from loadprism.pipeline.whatif import whatif as whatif

__version__ = "0.1.0"

# Each name is imported on first use, so that `--help` waits for no scientific library.
_HOMES = {
    "InputError": "network.errors",
    "ModelOptions": "convex.options",
    "Network": "network.network",
    "Site": "network.site",
    "SiteModel": "convex.site_model",
    "backtest": "pipeline.backtest",
    "check": "pipeline.check",
    "demo": "pipeline.demo",
    "fit": "pipeline.fit",
    "forecast": "pipeline.forecast",
    "open_network": "io.open",
    "study": "pipeline.study",
    "train": "pipeline.train",
    "weather": "pipeline.weather",
    "whatif": "pipeline.whatif",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'loadprism' has no attribute {name!r}")
        return getattr(importlib.import_module(f"loadprism.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]
