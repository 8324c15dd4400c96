"""A backtest's scores, as a page and as tables for the terminal."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from loadprism.forecasting.protocol import HORIZON_DAYS
from loadprism.forecasting.scores import ALL_SITES, LEAD_BANDS, REFERENCE
from loadprism.network.grid import Grid, epoch_seconds
from loadprism.network.network import Network
from loadprism.network.units import Scale, number
from loadprism.pipeline.backtest import Scores
from loadprism.report.charts import ACCENT, INK, SOFT, WARM, Layer, chart, fan_layers, timeline
from loadprism.report.page import about, made_now, render
from loadprism.report.parts import (
    Cell,
    Drawn,
    Ranged,
    Ranges,
    Row,
    Table,
    Tile,
    listing,
    share_cell,
)
from loadprism.report.wording import DATE, counted

_LEADS = dict(zip(LEAD_BANDS, ("Day 1", "Days 2-7", "Days 8-14", "All days"), strict=True))
_MEASURES = (*_LEADS.values(), "Gain", "90% band holds", "Above the top 1%", "Bias")
_COLOURS = {"structural": ACCENT, "encoder": "#1f9d78", "analogue": WARM, "climatology": SOFT}
_SCENARIOS = {
    "fresh": "Every input",
    "weather_stale_1d": "Weather forecast a day old",
    "weather_stale_2d": "Weather forecast two days old",
    "irradiance_absent": "No sunshine data",
    "temperature_absent": "No temperature",
    "weather_absent": "No weather",
    "power_late_6h": "Readings 6 hours late",
    "power_stalled_3d": "Readings 3 days late",
    "power_absent": "No readings for 4 weeks",
    "storm_outage": "Meter lost in a storm",
    "feed_absent": "No readings anywhere",
    "all_absent": "No readings or weather",
}
_WEATHER = {
    "observed": "Weather was observed, not forecast: no weather run precedes the origins, so "
    "observations stood in for them. That flatters every method that uses weather.",
    "none": "Some sites had no weather, forecast or observed.",
}
_HONEST_BAND, _HONEST_POINTS, _LEAST_CASES = (0.85, 0.95), 10, 100


def summary_table(found: Scores, coded: bool = False) -> Table:
    """Each method and scenario over all sites."""
    overall = found.scores[found.scores["site"] == ALL_SITES]
    cases = _measures(overall, ["method", "scenario"])
    rows: list[Row] = [[*_case(a, b, coded), *cells] for (a, b), cells in cases]
    return Table(("Method", "Inputs", *_MEASURES), rows, 2, "Errors in points; lower is better")


def decision_table(found: Scores, coded: bool = False) -> Table:
    overall = found.decisions[found.decisions["site"] == ALL_SITES]
    scale = Scale.of(overall[["needed_mwh", "overbought_mwh"]].to_numpy().max(initial=0))
    rows: list[Row] = [
        (
            *_case(x["method"], x["scenario"], coded),
            share_cell(x["brier_skill"]),
            *(
                scale.text(x[name], "MWh")
                for name in ("needed_mwh", "missed_mwh", "overbought_mwh")
            ),
        )
        for x in overall.to_dict("records")
    ]
    header = "Method", "Inputs", "Brier skill", "Over the limit", "Missed", "Over-bought"
    return Table(header, rows, 2, "Passing a limit, in one site's forecast")


def score_cautions(found: Scores) -> list[str]:
    """What a reader must know to judge the scores."""
    origins, kinds = found.origins, found.summary["weather"].iloc[0].split(" and ")
    notes = [_WEATHER[kind] for kind in kinds if kind in _WEATHER]
    if unscored := int((~origins["scored"]).sum()):
        notes.append(f"{unscored:,} of {len(origins):,} origins lacked the readings to be scored.")
    if skipped := int(((origins["skipped"] != "") & origins["scored"]).sum()):
        notes.append(
            f"At {skipped:,} of {len(origins):,} origins, some scenario left no reading to "
            "forecast from. Those forecasts are left out."
        )
    return notes


def backtest_page(found: Scores, network: Network) -> str:
    scenario = (found.worst["scenario"] if len(found.worst) else found.summary["scenario"]).iloc[0]
    ranked = found.summary[found.summary["scenario"] == scenario].sort_values("score")
    best, scored = ranked.iloc[0], found.origins[found.origins["scored"]]
    own = found.scores[
        (found.scores["method"] == best["method"]) & (found.scores["scenario"] == scenario)
    ]
    reliability = found.reliability.query("event == 'period' and count >= @_LEAST_CASES")
    reliability = reliability[reliability["scenario"] == scenario]
    chances = reliability[reliability["method"] == best["method"]]
    sites = [
        (name.capitalize() if name == ALL_SITES else name, *cells)
        for (name,), cells in _measures(own, ["site"])
    ]
    weather = " Weather was forecast." * (best["weather"] == "forecast")
    return render(
        "backtest.html",
        **about(network),
        lede=f"{counted(len(scored), 'forecast')} scored "
        f"at {counted(scored['site'].nunique(), 'site')}, "
        f"from {scored['origin'].min():{DATE}} to {scored['origin'].max():{DATE}} · {made_now()}."
        f"{weather}",
        answer=_answer(ranked),
        cautions=score_cautions(found),
        best=best["method"].capitalize(),
        situation=f"The case shown is: {_SCENARIOS[scenario].lower()}."
        * (found.summary["scenario"].nunique() > 1),
        verdicts=list(_verdicts(own[own["site"] == ALL_SITES].set_index("lead"), chances)),
        by_lead=_by_lead(found.by_lead_day[found.by_lead_day["scenario"] == scenario]),
        chances=_chances(chances, best["method"]) if len(chances) > 1 else None,
        by_scenario=_by_scenario(found.summary, best["method"]),
        summary=summary_table(found),
        decisions=decision_table(found),
        worst=list(_worst(found.worst, best["method"])),
        sites=listing("sites", "sites", ("Site", *_MEASURES), sites),
        failures=found.failures,
    )


def _case(method: str, scenario: str, coded: bool) -> tuple[str, str]:
    return (method, scenario) if coded else (method.capitalize(), _SCENARIOS[scenario])


def _measures(scores: pd.DataFrame, keys: list[str]) -> Iterator[tuple[Any, list[Cell]]]:
    """Cells under `_MEASURES`."""
    by_lead = scores.pivot(index=keys, columns="lead", values="score").reindex(columns=[*_LEADS])
    whole = scores[scores["lead"] == "all"].join(by_lead, on=keys)
    for x in whole.to_dict("records"):
        cells = [Cell(number(x[lead], 1), value=x[lead]) for lead in _LEADS]
        gain = share_cell(x["skill"])._replace(note=_gain_range(x))
        cells += [gain if (x["method"], x["scenario"]) != REFERENCE else Cell("")]
        cells += [share_cell(x["coverage"]), share_cell(1 - x["below_p99"], ".1%")]
        yield [x[key] for key in keys], [*cells, Cell(number(x["bias"], 1), value=x["bias"])]


def _gain_range(row: Any) -> str:
    return f"{row['skill_low']:z.0%} to {row['skill_high']:z.0%}" * bool(pd.notna(row["skill_low"]))


def _answer(ranked: pd.DataFrame) -> str:
    best, *others = ranked.to_dict("records")
    if not others:
        return f"The {best['method']} method's error is {best['score']:.2f} points."
    gains = [
        f"{1 - best['score'] / x['score']:.0%} lower than that of {x['method']}" for x in others
    ]
    is_open = best["method"] != REFERENCE[0] and not best["skill_low"] > 0
    doubt = " Too few or too mixed forecasts were scored to be sure." * is_open
    return f"The {best['method']} method is best: its error is {' and '.join(gains)}.{doubt}"


def _verdicts(by_lead: pd.DataFrame, chances: pd.DataFrame) -> Iterator[Tile]:
    bands = by_lead.to_dict("index")
    for lead, row in bands.items():
        if lead != "all" and row["skill"]:
            gain = f"{abs(row['skill']):.0%}", "better" if row["skill"] > 0 else "worse"
            yield Tile(f"{_LEADS[str(lead)]}, on analogue", *gain, _gain_range(row))
    (low, high), held = _HONEST_BAND, bands["all"]["coverage"]
    verdict = "Honest" if low <= held <= high else "Too narrow" if held < low else "Too wide"
    badge = Cell(verdict, tone="good" if verdict == "Honest" else "warn")
    yield Tile("The 90% band holds", f"{held:.0%}", "of readings", badge=badge)
    if len(chances) > 1:
        off = 100 * (chances["stated"] - chances["happened"])
        worst = off.iloc[off.abs().argmax()]
        is_honest = abs(worst) <= _HONEST_POINTS
        verdict = "Honest" if is_honest else "Too high" if worst > 0 else "Too low"
        badge = Cell(verdict, tone="good" if is_honest else "warn")
        yield Tile("Chances are out by up to", f"{abs(worst):.0f}", "points", badge=badge)


def _by_lead(by_day: pd.DataFrame) -> Drawn:
    days = range(1, HORIZON_DAYS + 1)
    scores = by_day.pivot(index="lead_day", columns="method", values="score").reindex(days)
    layers = [
        Layer("line", name.capitalize(), _COLOURS[name], scores[name]) for name in scores.columns
    ]
    titles = [f"Day {day}" for day in days]
    return chart(days, titles, layers, "points", 2, xLabel="Day of the forecast", fromZero=True)


def _chances(bins: pd.DataFrame, method: str) -> Drawn:
    stated, happened = 100 * bins["stated"], 100 * bins["happened"]
    layers = [
        Layer("dashed", "Stated", SOFT, stated),
        Layer("line", "Happened", _COLOURS[method], happened),
    ]
    titles = [counted(count, "period") for count in bins["count"]]
    return chart(stated, titles, layers, "%", 0, xLabel="Stated chance, %", fromZero=True)


def _by_scenario(summary: pd.DataFrame, method: str) -> Ranges | None:
    own = summary[summary["method"] == method].sort_values("score")
    usual = summary.set_index(["method", "scenario"])["score"].get(REFERENCE)
    rows = [
        Ranged(
            Cell(_SCENARIOS[x["scenario"]], f"band holds {x['coverage']:.0%}"),
            f"{x['score']:.2f}",
            x["score"],
            (0, x["score"]),
            (usual, usual) if usual else None,
        )
        for x in own.to_dict("records")
    ]
    return Ranges(rows) if len(rows) > 1 else None


def _worst(worst: pd.DataFrame, method: str) -> Iterator[tuple[str, Drawn]]:
    own = (
        worst[worst["method"] == method] if len(worst) else pd.DataFrame({"score": [], "site": []})
    )
    forecasts = own.sort_values("score", ascending=False, kind="stable").groupby("site", sort=False)
    for i, (site, rows) in enumerate(forecasts):
        first, seconds = rows.iloc[0], epoch_seconds(rows["period_start"])
        grid = Grid(int(seconds[0]), int(seconds[1] - seconds[0]), len(seconds))
        layers = fan_layers(
            {name: rows[name].to_numpy(np.float64) for name in ("p5", "p50", "p95")}
        )
        layers.append(Layer("line", "What came", INK, rows["reading_mw"].to_numpy()))
        scale, views = Scale.of(rows["p95"].abs().max()), {"All": (grid.start_s, grid.end_s)}
        title = f"{site}, from {first['origin']:{DATE}}: {first['score']:.1f} points"
        yield title, timeline(grid, first["timezone"], scale, layers, views, key=f"zoom{i}")
