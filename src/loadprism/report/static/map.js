// The sites over a coastline. As many are named as there is room for.
const MOST_NAMES = 60;

function map(figure, { sites, land, links }) {
  const holder = figure.querySelector(".plot");
  const [west, east, south, north] = ["x", "y"].flatMap((axis) => [Math.min, Math.max].map((pick) => pick(...sites.map((site) => site[axis]))));
  const squeeze = Math.max(Math.cos(((south + north) * Math.PI) / 360), 0.1);
  const largest = Math.max(...sites.map((site) => site.size), 1e-9);
  let scale, pulled = null;

  function view() {
    const chosen = (state.get("map") ?? "").split("_").map(Number);
    return chosen.length === 3 && chosen.every(Number.isFinite) && chosen[2] > 0 ? chosen : [(west + east) / 2, (south + north) / 2, 1];
  }
  function move(dx, dy, factor = 1) {
    const [x, y, zoom] = view();
    state.set({ map: [x + dx / scale / squeeze, y - dy / scale, clamp(zoom * factor, 0.25, 4096)].map((value) => +value.toFixed(5)).join("_") });
    draw();
  }
  function draw() {
    const width = isPrinting ? PRINTED_WIDTH : holder.clientWidth, height = Math.min(width * 0.95, 440), [x, y, zoom] = view();
    scale = 0.8 * zoom * Math.min(width / squeeze / Math.max(east - west, 0.12), height / Math.max(north - south, 0.08));
    const X = (longitude) => width / 2 + (longitude - x) * squeeze * scale, Y = (latitude) => height / 2 - (latitude - y) * scale;
    const widest = clamp(70 / Math.sqrt(sites.length / zoom), 3.5, 10), names = [];
    const seen = sites.filter((site) => Math.abs(X(site.x) - width / 2) < width / 2 && Math.abs(Y(site.y) - height / 2) < height / 2);
    const taken = seen.map((site) => [X(site.x), X(site.x), Y(site.y)]);
    const dots = seen.map((site) => {
      const [cx, cy, r] = [X(site.x), Y(site.y), widest * (0.5 + 0.5 * Math.sqrt(site.size / largest))], length = 6.5 * site.name.length;
      const isFree = (x) => x > 0 && x + length < width && taken.every(([a, b, line]) => x > b + 3 || x + length < a - 3 || Math.abs(line - cy) > 13);
      const from = names.length < MOST_NAMES ? [cx + r + 3, cx - r - 3 - length].find(isFree) : undefined;
      if (from) {
        taken.push([from, from + length, cy]);
        names.push(svg("text", { x: from > cx ? from : from + length, y: cy + 4, "text-anchor": from > cx ? "start" : "end", class: "name" }, site.name));
      }
      return svg("a", { href: site.link, tabindex: -1 }, svg("title", {}, site.title), svg("circle", { cx, cy, r, class: site.tone }));
    });
    holder.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${height}`, class: "map" },
      svg("path", { class: "land", d: land, transform: `translate(${X(0)} ${Y(0)}) scale(${squeeze * scale} ${-scale})` }),
      svg("path", { class: "link", d: links.map((pair) => `M${pair.map((i) => `${X(sites[i].x)},${Y(sites[i].y)}`).join("L")}`).join("") }),
      dots.toReversed(), names));
  }

  Object.assign(holder, {
    ondragstart: () => false,
    onpointerdown: (event) => void (pulled = [event.clientX, event.clientY]),
    onpointermove(event) {
      const by = pulled && [pulled[0] - event.clientX, pulled[1] - event.clientY];
      if (!by || Math.hypot(...by) < 5) return;
      holder.setPointerCapture(event.pointerId);
      holder.firstChild.style.translate = `${-by[0]}px ${-by[1]}px`;
    },
    onpointerup(event) {
      if (holder.hasPointerCapture(event.pointerId)) move(pulled[0] - event.clientX, pulled[1] - event.clientY);
      pulled = null;
    },
    onpointercancel() {
      pulled = null;
      draw();
    },
    ondblclick: ({ offsetX, offsetY }) => move((offsetX - holder.clientWidth / 2) / 2, (offsetY - holder.clientHeight / 2) / 2, 2),
    onkeydown(event) {
      const step = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60], "+": [0, 0, 2], "=": [0, 0, 2], "-": [0, 0, 0.5] }[event.key];
      if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
      move(...step);
      event.preventDefault();
    },
  });
  figure.prepend(html("div", { class: "controls screen" }, button("+", () => move(0, 0, 2), "Zoom in"), button("−", () => move(0, 0, 0.5), "Zoom out"),
    button("Whole network", () => {
      state.set({ map: null });
      draw();
    })));
  return draw;
}
