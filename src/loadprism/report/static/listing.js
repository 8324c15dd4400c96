// A table that sorts and searches. It lays out only the rows that are asked for.
const FIRST_ROWS = 25;

function listing(holder, { key, header, rows, labels, noun }) {
  const [query, order, all] = ["search", "sort", "all"].map((part) => `${key}-${part}`);
  const body = html("tbody"), foot = html("p", { class: "count", "aria-live": "polite" });
  const change = (changes) => {
    state.set(changes);
    draw();
  };
  const search = html("input", { type: "search", class: "screen", autocomplete: "off", placeholder: `Search ${noun}`,
    "aria-label": `Search ${noun}`, input: () => change({ [query]: search.value }) });
  const heads = header.map((name, i) => html("th", { class: i < labels ? null : "number", scope: "col" }, button(name, () => {
    const first = i < labels ? i + 1 : -i - 1;
    change({ [order]: +state.get(order) === first ? -first : first });
  })));
  const texts = rows.map((row) => row.slice(0, labels).flatMap((cell) => [cell.text, cell.note]).join(" ").toLowerCase());
  const collator = new Intl.Collator("en", { numeric: true });

  function cellOf({ text, note, link, tone }, i) {
    const words = link ? html("a", { href: link }, text) : html("span", { class: tone && `badge ${tone}` }, text);
    return html("td", { class: i < labels ? null : "number", "data-label": header[i] }, words, note && html("small", {}, note));
  }
  function draw() {
    const wanted = state.get(query) ?? "", by = +state.get(order), column = Math.abs(by) - 1;
    if (search.value !== wanted) search.value = wanted;
    const found = rows.filter((_, i) => texts[i].includes(wanted.trim().toLowerCase()));
    if (header[column]) {
      const isUnknown = (cell) => column >= labels && cell.value == null;
      found.sort(({ [column]: a }, { [column]: b }) =>
        isUnknown(a) - isUnknown(b) || Math.sign(by) * (a.value - b.value || collator.compare(a.text, b.text)));
    }
    heads.forEach((head, i) => head.setAttribute("aria-sort", i !== column ? "none" : by > 0 ? "ascending" : "descending"));
    const shown = state.get(all) ? found : found.slice(0, FIRST_ROWS);
    body.replaceChildren(...shown.map((row) => html("tr", {}, row.map(cellOf))));
    const count = `${figureOf(shown.length, 0)} of ${figureOf(rows.length, 0)} ${noun} shown. `;
    const more = shown.length < found.length ? [button(`Show all ${figureOf(found.length, 0)}`, () => change({ [all]: 1 }))] : [];
    foot.replaceChildren(shown.length < rows.length ? count : "", ...more);
  }
  holder.append(search, html("table", { class: "wide" }, html("thead", {}, html("tr", {}, heads)), body), foot);
  return draw;
}
