// The front page's table and map, and the choice of what a report in one file shows.

function setUpTable(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const [search, more] = ["search", "more"].map((id) => document.getElementById(id));
  let limit = rows.filter((row) => !row.hidden).length;
  for (const row of rows) row.hidden = false;

  function show(most = limit) {
    const wanted = search.value.trim().toLowerCase();
    const found = rows.filter((row) => row.cells[0].textContent.toLowerCase().includes(wanted));
    body.replaceChildren(...found.slice(0, most));
    more.hidden = found.length <= most;
    more.textContent = `Show all ${found.length.toLocaleString("en")}`;
  }

  function sortBy(heading) {
    const column = heading.cellIndex;
    const was = heading.ariaSort ?? (column ? "ascending" : "descending");
    const sign = was === "descending" ? 1 : -1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const text = (row) => row.cells[column].textContent;
    const value = (row) => Number(text(row).replaceAll(",", ""));
    const names = new Intl.Collator("en", { numeric: true });
    const unknownLast = (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b);
    rows.sort((a, b) =>
      column ? unknownLast(value(a), value(b)) : sign * names.compare(text(a), text(b)));
    show();
  }

  for (const heading of table.tHead.rows[0].cells) heading.onclick = () => sortBy(heading);
  search.oninput = () => show();
  more.onclick = () => show((limit = Infinity));
  addEventListener("beforeprint", () => show(Infinity));
  addEventListener("afterprint", () => show());
  show();
  return new Map(rows.map((row) => row.querySelector("a")).map((a) => [a.textContent, a.href]));
}

async function drawFront() {
  const links = setUpTable(document.getElementById("sites"));
  const element = document.getElementById("map");
  const columns = JSON.parse(document.getElementById("places").textContent);
  const [[west, east], [south, north]] = [columns.longitude, columns.latitude].map(extent);
  const [x, y] = [(west + east) / 2, (south + north) / 2];
  const shape = (element.clientWidth - 50) / TEMPLATES.map.height / Math.cos((y * Math.PI) / 180);
  const half = 0.62 * Math.max(north - south, (east - west) / shape, 0.02);
  const view = await fill(element, "map", { places: rowsOf(columns) }, {
    longitudes: [x - half * shape, x + half * shape],
    latitudes: [y - half, y + half],
    largest: Math.min(400, Math.max(30, 40000 / links.size)),
    named: links.size <= 25,
  });
  view.addEventListener("click", (_, item) => {
    if (item?.datum?.site) location.href = links.get(item.datum.site);
  });
}

// A chart needs its width, so each part is drawn when it is first shown.
async function route() {
  const front = document.getElementById("front");
  const articles = [...document.querySelectorAll("article")];
  const shown = articles.find((a) => location.hash === `#${a.id}`) ?? front ?? articles[0];
  for (const part of [front, ...articles]) if (part) part.hidden = part !== shown;
  if (shown !== front) scrollTo(0, 0);
  if (shown.dataset.state) return dispatchEvent(new Event("resize"));
  shown.dataset.state = "drawing";
  await (shown === front ? drawFront() : drawSite(shown));
  shown.dataset.state = "drawn";
}

addEventListener("hashchange", route);
route();
