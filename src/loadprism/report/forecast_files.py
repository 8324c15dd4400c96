"""What `forecast` writes, from one stream of per-site results."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from loadprism.forecasting.protocol import HORIZON_DAYS, QUANTILES
from loadprism.io.atomic import atomic_file
from loadprism.io.overwrite import Inputs, refuse_to_overwrite
from loadprism.io.writers import require_room, table_stream
from loadprism.network.errors import InputError
from loadprism.network.network import Network
from loadprism.pipeline.forecast import Request, forecast_sites
from loadprism.pipeline.forecast_tables import breach_table, profile_of
from loadprism.pipeline.job import Job
from loadprism.pipeline.methods import chosen
from loadprism.report.forecast_page import Digest
from loadprism.report.nged.forecasts import ForecastDelivery


@dataclass(frozen=True)
class Places:
    """Each is named as its option is."""

    out: Path
    samples: Path | None = None
    breaches: Path | None = None
    profile: Path | None = None
    report: Path | None = None
    delta: Path | None = None
    nged: Path | None = None

    @property
    def given(self) -> dict[str, Path]:
        return {name: path for name, path in vars(self).items() if path}


def write_forecast(
    opened: Callable[[], Network],
    job: Job,
    request: Request,
    places: Places,
    inputs: Inputs = (),
    profile_column: str = "p50",
) -> Digest:
    """The files appear together, once every site is done. A bad place is refused first."""
    (column,), seen = chosen("quantile", profile_column, QUANTILES), dict[Path, str]()
    for name, path in places.given.items():
        if (twin := seen.setdefault(path.resolve(), name)) != name:
            raise InputError(f"--{twin} and --{name} name the same place. Give each its own.")
    refuse_to_overwrite([Path(request.state, "site.state")] if request.state else [], inputs)
    digest, breaches, profile = Digest(bool(places.report)), [], dict[str, "pd.Series[float]"]()
    with ExitStack() as stack:
        files = {k: path for k, path in places.given.items() if k not in ("delta", "nged")}
        staged = {name: stack.enter_context(atomic_file(p, inputs)) for name, p in files.items()}
        page = staged.pop("report", None)
        with ExitStack() as streams:
            append = {name: streams.enter_context(table_stream(p)) for name, p in staged.items()}
            network = opened()
            hours = HORIZON_DAYS * 24 * len(network.sites)
            require_room(places.out, hours)
            if places.samples:
                require_room(places.samples, hours * (request.samples or 0))
            deliveries = _deliveries(network, request, places, inputs)
            for each in forecast_sites(network, job, digest.failures, request):
                append["out"](each.rows)
                breaches += each.breach_rows()
                if places.samples:
                    append["samples"](each.sample_rows())
                if places.profile and not each.is_group:
                    profile[each.site.name] = each.rows.set_index("period_start")[column]
                digest.add(each)
                for delivery in deliveries:
                    delivery.add(each)
            if places.breaches:
                append["breaches"](breach_table(breaches))
            if places.profile:
                append["profile"](profile_of(profile))
        if page:
            page.write_text(digest.page(network, request), encoding="utf-8")
        for delivery in deliveries:
            delivery.commit()
    return digest


def _deliveries(
    network: Network, request: Request, places: Places, inputs: Inputs
) -> list[ForecastDelivery]:
    model = ("encoder" if request.model else "structural") + "_normal" * request.normal
    tables: list[tuple[Path, Path | None]] = [(places.delta, None)] if places.delta else []
    if places.nged:
        tables.append((places.nged / "power_forecast", places.nged / "power_forecast_warnings"))
    return [ForecastDelivery(network, model, *folders, inputs) for folders in tables]
