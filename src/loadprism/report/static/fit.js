// Draws a site's charts: TEMPLATES, filled with the data in its article.
const DAY_MS = 864e5;
const MOST_POINTS = 700;
const UNKNOWN = -32768;

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, i) => Object.fromEntries(names.map((n) => [n, columns[n][i]])));
}

function fill(element, template, datasets, values = {}) {
  const spec = { ...structuredClone(TEMPLATES[template]), datasets };
  for (const param of spec.params ?? []) param.value = values[param.name] ?? param.value;
  return drawChart(element, spec);
}

// The inverse of `_pack` in site_series.py.
async function unpack(text, unit) {
  const packed = new Blob([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]);
  const inflated = packed.stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(inflated).arrayBuffer());
  const size = bytes.length / 2;
  const code = new Int16Array(1);
  return Float32Array.from({ length: size }, (_, i) => {
    code[0] += bytes[i] + 256 * bytes[size + i] - 128;
    return code[0] === UNKNOWN ? NaN : code[0] * unit;
  });
}

function meanOf(values) {
  const known = values.filter((value) => !Number.isNaN(value));
  return known.length ? known.reduce((a, b) => a + b) / known.length : null;
}

// The series between two times, averaged over a share of a day or over whole days until they fit.
function between(history, from, to) {
  const step = 1000 * history.step_s;
  const start = 1000 * history.start_s;
  const needed = (to - from) / MOST_POINTS;
  const width = [step, 2 * step, 4 * step, 6 * step].find((w) => w >= needed && w <= DAY_MS / 4)
    ?? DAY_MS * Math.ceil(needed / DAY_MS);
  const points = [];
  const stack = [];
  for (let t = Math.floor(from / width) * width; t < to; t += width) {
    const point = { t, time: new Date(t).toISOString().slice(0, 16).replace("T", " ") };
    const [first, last] = [t, t + width].map((time) => Math.max((time - start) / step, 0));
    for (const [name, values] of Object.entries(history.values)) {
      point[name] = meanOf(values.subarray(first, last));
    }
    points.push(point);
    for (const [sign, parts] of [[1, ["base", "heating", "cooling"]], [-1, ["pv", "wind"]]]) {
      let level = 0;
      for (const part of parts.filter((name) => name in point)) {
        const known = point[part] !== null;
        stack.push({ t, part, low: known ? level : null, high: (level += sign * point[part]) });
      }
    }
  }
  return { points, stack };
}

async function drawSite(article) {
  const { history, tables } = JSON.parse(article.querySelector("script").textContent);
  history.values = {};
  for (const [name, text] of Object.entries(history.series)) {
    history.values[name] = await unpack(text, history.unit_mw);
  }
  const flows = (element, from, to) =>
    fill(element, "flows", between(history, from, to), { range_mw: history.range_mw });
  for (const element of article.querySelectorAll("[data-week]")) {
    const monday = 1000 * element.dataset.week;
    await flows(element, monday, monday + 7 * DAY_MS);
  }

  const ends = [0, history.values.observed.length];
  const whole = ends.map((i) => 1000 * (history.start_s + i * history.step_s));
  const zoomed = await flows(article.querySelector("[data-zoomed]"), ...whole);
  const strip = article.querySelector("[data-overview]");
  const overview = await fill(strip, "overview", between(history, ...whole));
  overview.addSignalListener("span", (_, span) => {
    const { points, stack } = between(history, ...(span.t?.map(Number) ?? whole));
    zoomed.data("points", points).data("stack", stack).runAsync();
  });

  for (const element of article.querySelectorAll("[data-chart]")) {
    const datasets = Object.entries(tables).map(([name, columns]) => [name, rowsOf(columns)]);
    await fill(element, element.dataset.chart, Object.fromEntries(datasets));
  }
}
