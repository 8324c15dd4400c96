// Draws Vega-Lite charts in the pages' own style.
const CHART_STYLE = {
  font: "system-ui, sans-serif",
  background: null,
  view: { stroke: null, continuousHeight: 240 },
  axis: {
    domain: false, ticks: false, gridColor: "#e8ebf0", labelColor: "#5a6575", labelFontSize: 11,
    labelPadding: 6, titleColor: "#5a6575", titleFontSize: 12, titleFontWeight: 400,
  },
  legend: { orient: "top", labelColor: "#1c2430", labelFontSize: 12, titleFontWeight: 400 },
  title: { anchor: "start", color: "#1c2430", fontSize: 13, fontWeight: 600 },
};

async function drawChart(element, spec) {
  const options = { actions: false, renderer: "svg", config: CHART_STYLE };
  return (await vegaEmbed(element, spec, options)).view;
}

for (const spec of document.querySelectorAll(".chart > script")) {
  drawChart(spec.parentElement, JSON.parse(spec.textContent));
}
