// A site's regular series on its own clock: every reading when close, and means by day or week when far.
const HOUR = 3600, DAY = 24 * HOUR, WEEK = 7 * DAY, YEAR = 365.25 * DAY;
const MOST_POINTS = 2200;
const formats = new Map();

// `seconds` are those of a wall clock, counted as if it were UTC.
function dateText(seconds, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options }));
  return formats.get(key).format(1000 * seconds).replaceAll(",", "");
}
const DATE = { weekday: "short", day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };

function timeTicks(first, last, count, offsetAt) {
  const rough = (last - first) / count, ticks = [];
  const step = [HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY, WEEK, 2 * WEEK].find((each) => each >= rough);
  if (step) {
    for (let wall = Math.floor(first / step - 14) * step; wall <= last + DAY; wall += step) {
      const days = step > 2 * DAY ? { day: "numeric", month: "short" } : { weekday: "short", day: "numeric" };
      ticks.push([wall, dateText(wall, wall % DAY ? CLOCK : days)]);
    }
  } else {
    const months = [1, 2, 3, 6, 12, 24, 60].find((each) => (each * YEAR) / 12 >= rough) ?? 120;
    for (let month = Math.floor((12 * first) / YEAR / months) * months; (month * YEAR) / 12 <= last + WEEK; month += months) {
      const wall = Date.UTC(1970, month) / 1000;
      ticks.push([wall, dateText(wall, month % 12 ? { month: "short" } : { year: "numeric" })]);
    }
  }
  return ticks.map(([wall, text]) => [wall - offsetAt(wall), text]).filter(([x]) => first <= x && x <= last);
}

// The inverse of `charts.packed`.
async function unpack([width, text], quantum) {
  const deflated = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const size = bytes.length / width, values = new Float64Array(size), spare = 32 - 8 * width;
  for (let i = 0, code = 0; i < size; i++) {
    let change = 0;
    for (let plane = 0; plane < width; plane++) change |= bytes[plane * size + i] << (8 * plane);
    code = ((code + change - 128) << spare) >> spare;
    values[i] = code === -(2 ** (8 * width - 1)) ? NaN : code * quantum;
  }
  return values;
}

// Each bin is its first period and the one after its last.
function binned(values, bins, reduce) {
  return bins.map(([from, to]) => {
    const known = values.subarray(from, to).filter(Number.isFinite);
    return known.length ? reduce(known) : NaN;
  });
}
const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const farthest = (values) => values.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a));

async function timeline(figure, spec) {
  const { start, step, size, key } = spec, end = start + size * step;
  const series = {};
  for (const [name, packed] of Object.entries(spec.series)) series[name] = await unpack(packed, 10 ** -spec.decimals);
  const clockAt = (time) => spec.clock.findLast(([from]) => from <= time) ?? spec.clock[0];
  const offsetAt = (time) => clockAt(time)[1], wall = (time) => time + offsetAt(time);
  const timeOf = (period) => start + period * step;
  const reasonAt = (period) => spec.reasons.findLast(([from]) => from <= period)?.[1];

  function view() {
    const chosen = (state.get(key) ?? "").split("_").map((text) => Date.parse(text) / 1000);
    const [from, to] = chosen.length === 2 && chosen[0] < chosen[1] ? chosen : spec.views[0].slice(1);
    const span = clamp(to - from, Math.min(6 * HOUR, end - start), end - start), first = clamp(from, start, end - span);
    return [first, first + span];
  }
  function zoom(from, to) {
    const stamp = (time) => `${new Date(1000 * (start + Math.round((time - start) / step) * step)).toISOString().slice(0, 16)}Z`;
    state.set({ [key]: `${stamp(from)}_${stamp(Math.max(to, from + step))}` }, true);
    draw();
  }
  function binsOf(from, to, length) {
    const bins = [], binOf = (period) => (length === step ? period : Math.floor((wall(timeOf(period)) - 4 * DAY) / length));
    for (let period = Math.round((from - start) / step), last; timeOf(period) < to; period++) {
      if (binOf(period) === last) bins.at(-1)[1]++;
      else bins.push([period, period + 1]);
      last = binOf(period);
    }
    return bins;
  }
  function layersOf(bins, isMean) {
    const stacks = { 1: bins.map(() => 0), "-1": bins.map(() => 0) };
    return spec.layers.flatMap((layer) => {
      const values = series[layer.y], y = binned(values, bins, layer.mark === "dot" ? farthest : mean);
      if (layer.stack) {
        const low = stacks[layer.stack];
        stacks[layer.stack] = low.map((value, i) => value + layer.stack * (y[i] || 0));
        return { ...layer, low, y: stacks[layer.stack], value: y };
      }
      if (layer.mark === "dot") {
        // An error code would flatten the chart, so it sits at the edge and reads true.
        const reach = y.map((value) => (Math.abs(value) <= spec.farthest ? value : NaN));
        const periodOf = (i) => bins[i][0] + values.subarray(...bins[i]).indexOf(y[i]);
        return { ...layer, y, reach, labelAt: (i) => `Left out: ${(reasonAt(periodOf(i)) ?? "a fault of the meter").toLowerCase()}` };
      }
      const own = { ...layer, y, low: layer.low && binned(series[layer.low], bins, mean) };
      if (!(layer.extremes && isMean)) return own;
      const [low, high] = [Math.min, Math.max].map((pick) => binned(values, bins, (known) => pick(...known)));
      return [{ mark: "area", label: "Lowest to highest reading", colour: layer.colour, opacity: 0.14, low, y: high }, own];
    }).filter((layer) => layer.y.some(Number.isFinite));
  }
  function draw() {
    const [from, to] = view(), length = [step, DAY].find((each) => (to - from) / each <= MOST_POINTS) ?? WEEK;
    const bins = binsOf(from, to, length), isMean = length > step;
    const title = (i) => {
      const time = timeOf(bins[i][0]), date = dateText(wall(time), DATE), reason = reasonAt(bins[i][0]);
      if (isMean) return `Mean of ${length === DAY ? "" : "the week from "}${date}`;
      const hours = [0, step].map((later) => dateText(wall(time) + later, CLOCK)).join("–");
      return `${date}, ${hours} ${clockAt(time)[2]}${reason ? ` · ${reason}` : ""}`;
    };
    const xs = bins.map(([a, b]) => (timeOf(a) + timeOf(b)) / 2), ticks = (...range) => timeTicks(...range, offsetAt);
    const dates = [from, to - 1].map((time) => dateText(wall(time), DATE));
    const yLabel = `${spec.unit}${isMean ? `, ${length === DAY ? "daily" : "weekly"} means` : ""} · ${[...new Set(dates)].join(" to ")}`;
    plot(figure.querySelector(".plot"), { ...spec, xs, domain: [from, to], layers: layersOf(bins, isMean), title, ticks, yLabel, zoom });
    picker.value = isoDate(from);
  }

  const isoDate = (time) => new Date(1000 * wall(time)).toISOString().slice(0, 10);
  const moved = (shift, factor) => () => {
    const [from, to] = view(), middle = (from + to) / 2 + shift * (to - from), half = (factor * (to - from)) / 2;
    zoom(middle - half, middle + half);
  };
  const picker = html("input", { type: "date", min: isoDate(start), max: isoDate(end - 1), "aria-label": "Go to a date",
    change() {
      const midnight = picker.valueAsNumber / 1000, [from, to] = view(), first = midnight - offsetAt(midnight);
      if (picker.validity.valid && picker.value) zoom(first, first + Math.min(to - from, WEEK));
    } });
  if (spec.views.length > 1) {
    figure.prepend(html("div", { class: "controls screen" },
      spec.views.map(([label, from, to]) => button(label, () => zoom(from, to))), picker,
      html("span", {}, button("‹", moved(-1, 1), "Earlier"), button("›", moved(1, 1), "Later"),
        button("+", moved(0, 0.5), "Zoom in"), button("−", moved(0, 2), "Zoom out"))));
  }
  return draw;
}
