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

function extremeOf(values) {
  return values.reduce((most, value) => (Math.abs(value) >= Math.abs(most) ? value : most), null);
}

function extent(values) {
  return [Math.min(...values), Math.max(...values)];
}

// Each part starts where the one below it ends.
function stackOf(point, signs) {
  return [1, -1].flatMap((sign) => {
    let level = 0;
    return signs.filter(([, own]) => own === sign).map(([part]) => ({
      t: point.t, part, low: point[part] === null ? null : level, high: (level += sign * point[part]),
    }));
  });
}

// The series between two times, averaged over a few hours or over whole days until they fit.
function between(history, from, to) {
  const [start, step] = [1000 * history.start_s, 1000 * history.step_s];
  const needed = (to - from) / MOST_POINTS;
  const width = [step, 2 * step, 4 * step].find((w) => w >= needed && w <= DAY_MS / 6)
    ?? DAY_MS * Math.ceil(needed / DAY_MS);
  const decimals = Math.max(Math.floor(-Math.log10(history.unit_mw)), 0) + 1;
  const points = [];
  for (let t = Math.floor(from / width) * width; t < to; t += width) {
    const point = { t, tip: { title: new Date(t).toISOString().slice(0, 16).replace("T", " ") } };
    const [first, last] = [t, t + width].map((time) => Math.max((time - start) / step, 0));
    for (const [name, values] of Object.entries(history.values)) {
      point[name] = (name === "left_out" ? extremeOf : meanOf)(values.subarray(first, last));
      if (point[name] !== null && name in history.labels) {
        point.tip[history.labels[name]] = `${point[name].toFixed(decimals)} MW`;
      }
    }
    points.push(point);
  }
  const stack = points.flatMap((point) => stackOf(point, history.signs));
  const levels = [0, ...stack.map((s) => s.high), ...points.flatMap((p) => [p.observed, p.left_out])];
  return {
    rows: { points, stack },
    range_mw: extent(levels),
    range_ms: extent(points.map((point) => point.t)),
    means: width < DAY_MS ? `${width / 6e4}-minute means.` : `${width / DAY_MS}-day means.`,
  };
}

async function drawWeeks(article, history) {
  const elements = [...article.querySelectorAll("[data-week]")];
  const mondays = elements.map((element) => 1000 * element.dataset.week);
  const weeks = mondays.map((monday) => between(history, monday, monday + 7 * DAY_MS));
  const range_mw = extent(weeks.flatMap((week) => week.range_mw));
  for (const [i, week] of weeks.entries()) {
    await fill(elements[i], "flows", week.rows, { ...week, range_mw });
  }
}

async function drawHistory(article, history) {
  const ends = [0, history.values.observed.length];
  const whole = between(history, ...ends.map((i) => 1000 * (history.start_s + i * history.step_s)));
  const zoomed = await fill(article.querySelector("[data-zoomed]"), "flows", whole.rows, whole);
  const overview = await fill(article.querySelector("[data-overview]"), "overview", whole.rows);
  const caption = article.querySelector("[data-means]");
  caption.textContent = whole.means;
  overview.addSignalListener("span", (_, span) => {
    const part = span.t ? between(history, ...extent(span.t)) : whole;
    caption.textContent = part.means;
    zoomed.data("points", part.rows.points).data("stack", part.rows.stack);
    zoomed.signal("range_mw", part.range_mw).signal("range_ms", part.range_ms).resize().runAsync();
  });
}

async function drawSite(article) {
  const { history, labels, tables } = JSON.parse(article.querySelector("script").textContent);
  Object.assign(history, { labels, values: {} });
  for (const [name, text] of Object.entries(history.series)) {
    history.values[name] = await unpack(text, history.unit_mw);
  }
  await drawWeeks(article, history);
  await drawHistory(article, history);
  for (const element of article.querySelectorAll("[data-chart]")) {
    const datasets = Object.entries(tables).map(([name, columns]) => [name, rowsOf(columns)]);
    await fill(element, element.dataset.chart, Object.fromEntries(datasets));
  }
}
