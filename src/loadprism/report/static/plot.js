// Layers over one x axis, with a crosshair whose values appear in the legend.
const PRINTED_WIDTH = 690;
let isPrinting = false;

function numberTicks(low, high, count, unit = "") {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const decimals = Math.max(-Math.floor(Math.log10(step) + 1e-9), 0), ticks = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) ticks.push([k * step, figureOf(k * step, decimals) + unit]);
  return ticks;
}

function extentOf(layers, fromZero) {
  let [low, high] = fromZero ? [0, 0] : [Infinity, -Infinity];
  for (const values of layers.flatMap((layer) => [layer.reach ?? layer.y, layer.low ?? []])) {
    for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  if (low > high) return [0, 1];
  const margin = 0.05 * (high - low) || 1;
  return [low && low - margin, high + margin];
}

// The indices of each stretch without a gap.
function runsOf(values) {
  const runs = [];
  values.forEach((value, i) => {
    if (!Number.isFinite(value)) return;
    if (runs.at(-1)?.at(-1) === i - 1) runs.at(-1).push(i);
    else runs.push([i]);
  });
  return runs;
}

function pathOf({ mark, y, low }, point) {
  const along = (run, values) => run.map((i) => point(i, values[i])).join("L");
  return runsOf(y).map((run) => {
    if (mark === "dot") return run.map((i) => `M${point(i, y[i])}h0`).join("");
    return mark === "area" ? `M${along(run, y)}L${along(run.toReversed(), low)}Z` : `M${along(run, y)}h0`;
  }).join("");
}

function readout(frame, at) {
  const shown = (value) => `${figureOf(value, frame.decimals)}`;
  const items = frame.layers.map((layer) => {
    const values = at == null ? [] : layer.value ? [layer.value[at]] : [layer.low?.[at], layer.y[at]];
    const text = values.filter(Number.isFinite).map(shown).join(" to ");
    const label = (text && layer.labelAt?.(at)) || layer.label;
    const key = html("i", { class: layer.mark, style: `--key: ${layer.colour}; opacity: ${layer.opacity ?? 1}` });
    return html("span", {}, key, label, " ", html("b", {}, text && `${text} ${frame.unit}`));
  });
  const hint = html("small", { class: "screen" }, "Point, tap or use the arrow keys to read a value.");
  return [html("p", { class: "moment" }, at == null ? hint : frame.title(at)), html("p", { class: "legend" }, items)];
}

function plot(holder, frame) {
  const width = isPrinting ? PRINTED_WIDTH / (holder.closest(".pair") ? 2 : 1) : holder.clientWidth;
  const height = Math.round((frame.height ?? 240) * (isPrinting || width < 480 ? 0.75 : 1));
  const { xs, layers } = frame, [first, last] = frame.domain ?? [xs[0], xs.at(-1)];
  const [low, high] = extentOf(layers, frame.fromZero), levels = numberTicks(low, high, height / 55);
  const left = 10 + 7 * Math.max(...levels.map(([, text]) => text.length)), right = width - 8;
  const top = 22, bottom = height - (frame.xLabel ? 40 : 22);
  const X = (x) => left + ((x - first) / (last - first || 1)) * (right - left);
  const Y = (y) => clamp(bottom - ((y - low) / (high - low)) * (bottom - top), top, bottom);
  const point = (i, y) => `${X(xs[i]).toFixed(1)},${Y(y).toFixed(1)}`;
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const ticks = (frame.ticks ?? numberTicks)(first, last, (right - left) / 75);
  const [cursor, dragged] = ["cursor", "dragged"].map((name) => svg("rect", { class: name, y: top, height: bottom - top, width: 0 }));
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true },
    (frame.spans ?? []).filter(([from, to]) => to > first && from < last).map(([from, to]) => {
      const [a, b] = [from, to].map((x) => X(clamp(x, first, last)));
      return svg("rect", { class: "span", x: a, width: Math.max(b - a, 1), y: top, height: bottom - top });
    }),
    levels.flatMap(([y, words]) => [
      svg("path", { class: y ? "grid" : "zero", d: `M${left},${Y(y)}H${right}` }), text(left - 6, Y(y) + 4, "end", words),
    ]),
    ticks.filter(([x, words]) => X(x) + 3.4 * words.length < width).flatMap(([x, words]) => [
      svg("path", { class: "zero", d: `M${X(x)},${bottom}v4` }), text(Math.max(X(x), 3.6 * words.length), bottom + 17, "middle", words),
    ]),
    text(0, 11, "start", frame.yLabel ?? frame.unit), frame.xLabel && text((left + right) / 2, height - 4, "middle", frame.xLabel),
    layers.map((layer) => svg("path", { class: layer.mark, d: pathOf(layer, point), style: `--key: ${layer.colour}`, opacity: layer.opacity })),
    cursor, dragged);

  const legend = html("div", { class: "readout", "aria-live": "polite" }, readout(frame));
  let at = null, anchor = null;
  const show = (i) => {
    at = clamp(i, 0, xs.length - 1);
    cursor.setAttribute("x", X(xs[at]) - 0.5);
    cursor.setAttribute("width", 1);
    legend.replaceChildren(...readout(frame, at));
  };
  const xOf = (event) => {
    const box = picture.getBoundingClientRect();
    return first + clamp((((event.clientX - box.left) * width) / box.width - left) / (right - left), 0, 1) * (last - first);
  };
  const follow = (event) => {
    const x = xOf(event);
    show(xs.reduce((best, each, i) => (Math.abs(each - x) < Math.abs(xs[best] - x) ? i : best), 0));
    if (anchor != null) {
      dragged.setAttribute("x", X(Math.min(anchor, x)));
      dragged.setAttribute("width", Math.abs(X(x) - X(anchor)));
    }
  };
  Object.assign(holder, {
    onpointermove: follow,
    onpointerdown(event) {
      if (frame.zoom && event.pointerType === "mouse" && picture.contains(event.target)) {
        anchor = xOf(event);
        holder.setPointerCapture(event.pointerId);
      }
      follow(event);
    },
    onpointerup(event) {
      const ends = [anchor, xOf(event)].sort((a, b) => a - b), isDrag = anchor != null && X(ends[1]) - X(ends[0]) > 8;
      anchor = null;
      dragged.setAttribute("width", 0);
      if (isDrag) frame.zoom(...ends);
    },
    onkeydown(event) {
      const stride = Math.ceil(xs.length / 14);
      const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -stride, PageDown: stride, Home: -Infinity, End: Infinity }[event.key];
      const factor = frame.zoom && { "+": 0.25, "=": 0.25, "-": 1 }[event.key];
      const middle = at == null ? (first + last) / 2 : xs[at];
      if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
      if (step) show((at ?? -1) + step);
      else frame.zoom(middle - factor * (last - first), middle + factor * (last - first));
      event.preventDefault();
    },
  });
  holder.replaceChildren(picture, legend);
}

// A chart whose points all come from `charts.chart`.
function chart(figure, spec) {
  const ticks = spec.isTime ? (first, last, count) => timeTicks(first, last, count, () => 0) : undefined;
  return () => plot(figure.querySelector(".plot"), { ...spec, ticks, title: (i) => spec.titles[i] });
}
