"""A model's parts as a chart for a notebook."""

import altair as alt
import pandas as pd

from loadprism.devices import part_styles
from loadprism.network.site import Site

_MOST_POINTS = 700


def parts_chart(table: pd.DataFrame, site: Site) -> alt.LayerChart:
    """The table of `SiteModel.predict`, as daily or longer means if it has many periods."""
    table = table.set_index("period_start").tz_convert(site.timezone).tz_localize(None)
    if len(table) > _MOST_POINTS:
        days = (table.index[-1] - table.index[0]).days // _MOST_POINTS + 1
        table = table.resample(f"{days}D").mean()
    styles = {k: s for k, s in part_styles().items() if table[f"{k}_mw"].abs().max() > 0}
    signed = pd.DataFrame({s.label: s.sign * table[f"{k}_mw"] for k, s in styles.items()})
    parts = signed.melt(var_name="part", value_name="mw", ignore_index=False).reset_index()
    parts["rank"] = pd.factorize(parts["part"])[0]
    colours = alt.Scale(
        domain=signed.columns.tolist(), range=[style.colour for style in styles.values()]
    )
    time = alt.X("period_start:T", title=site.timezone)
    stack = alt.Chart(parts).mark_area().encode(time, alt.Y("mw:Q", title="MW"))
    stack = stack.encode(alt.Color("part:N", scale=colours, title=None), alt.Order("rank:Q"))
    net = alt.Chart(table[["net_mw"]].reset_index()).mark_line(color="black", strokeWidth=1)
    return alt.LayerChart(layer=[stack, net.encode(time, y="net_mw:Q")], title=site.name, width=700)
