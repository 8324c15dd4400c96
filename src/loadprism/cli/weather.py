"""`loadprism weather`"""

from pathlib import Path
from typing import Annotated

import typer

from loadprism.cli.console import exit_if_failed, progress_bar, say, say_kept
from loadprism.cli.options import Input, Until
from loadprism.io.options import Help
from loadprism.network.errors import InputError

_CACHE = ".open-meteo-cache"


def weather_command(
    given: Input,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Fetch history from then. Default: the first reading."),
    ] = None,
    until: Until = None,
    history: Annotated[bool, typer.Option(help="Fetch the past hours that are missing.")] = True,
    forecast: Annotated[bool, typer.Option(help="Add the latest run to the archive.")] = True,
    ensemble: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Fetch this ensemble, such as ecmwf_ifs025_ensemble."),
    ] = None,
    model: Annotated[str, Help("That of the single runs, latest and past.", "MODEL")] = "ecmwf_ifs",
    backfill: Annotated[
        str | None, Help("Add a past run for each day from then that has none.", "TIME")
    ] = None,
    satellite: Annotated[
        bool, Help("Take past irradiance from a satellite, where one sees the site.")
    ] = False,
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Another Open-Meteo server. Default: $OPEN_METEO_URL."),
    ] = None,
) -> None:
    """Fetch a network folder's weather history and forecasts from Open-Meteo.

    The free tier is for non-commercial use; set OPEN_METEO_API_KEY for a paid plan.
    """
    from loadprism.io.atomic import check_writable, sole_writer
    from loadprism.io.replace import replacing_tables
    from loadprism.io.save import save_weather
    from loadprism.pipeline.weather import weather as fetch

    folder = given.source[0].expanduser()
    if len(given.source) > 1 or given.options.get("weather") or not folder.is_dir():
        raise InputError(
            f"'weather' adds to one network folder, and takes no --weather; it was given {folder}. "
            "Make a folder with: loadprism check FILE --lat X --lon Y --out DIR"
        )
    check_writable(folder)
    with sole_writer(folder), progress_bar("Fetching") as progress:
        fetched = fetch(
            given.open(),
            start=start,
            until=until,
            history=history,
            forecast=forecast,
            ensemble=ensemble,
            model=model,
            backfill=backfill,
            satellite=satellite,
            base_url=base_url,
            cache=folder / _CACHE,
            progress=progress,
        )
        changes = {
            "weather": fetched.places_with_history,
            "weather_forecasts": fetched.places_with_new_run,
        }
        tables = {name: getattr(fetched.network, name) for name, count in changes.items() if count}
        with replacing_tables(folder, originals := list[Path]()) as stage:
            for name, places in tables.items():
                save_weather(places, list(places), stage / f"{name}.parquet")
    say_kept(originals)
    for note in fetched.notes:
        say(note)
    for name in tables:
        say(f"Wrote {folder / name}.parquet. Places updated: {changes[name]:,}.")
    if not (tables or fetched.failures):
        say("The weather is up to date.")
    say(f"Requests: {fetched.requests_sent:,}. Weather data by Open-Meteo.com, CC BY 4.0.", "dim")
    exit_if_failed(fetched.failures)
