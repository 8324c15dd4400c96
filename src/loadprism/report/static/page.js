// Shows the view that the address names, and draws each of its parts once it can be seen.
const PARTS = { chart, timeline, listing, map }, drawers = new Map(), front = document.querySelector("#front");
let current = null;

const visibleParts = () => [...current.querySelectorAll("[data-part]")].filter((node) => node.checkVisibility());

async function drawAll() {
  const view = current;
  for (const node of visibleParts()) {
    if (!drawers.has(node)) drawers.set(node, PARTS[node.dataset.part](node, JSON.parse(node.querySelector("script").textContent)));
    const draw = await drawers.get(node);
    drawers.set(node, draw);
    if (view === current) draw();
  }
  view.dataset.state = "drawn";
}

async function route() {
  const template = document.getElementById(`site-${state.get("site")}`), previous = current;
  if (template && template.nextElementSibling?.localName !== "article") template.after(template.content.cloneNode(true));
  current = template?.nextElementSibling ?? front;
  if (previous !== current) {
    if (previous) previous.hidden = true;
    front.hidden = current !== front;
    current.hidden = false;
    document.title = `${current.querySelector("h1").textContent} · loadprism`;
  }
  await drawAll();
  if (previous && previous !== current) {
    current.querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, history.state?.scrolled ?? 0);
  }
}

// Printing cannot wait, so only parts that are ready are drawn again.
function redraw(printing) {
  isPrinting = printing;
  for (const node of visibleParts()) if (typeof drawers.get(node) === "function") drawers.get(node)();
}

let pageWidth = innerWidth;
addEventListener("resize", () => {
  if (pageWidth !== innerWidth && !isPrinting) redraw(false);
  pageWidth = innerWidth;
});
addEventListener("click", ({ target }) => target.closest("a") && history.replaceState({ scrolled: scrollY }, ""), true);
addEventListener("toggle", drawAll, true);
addEventListener("beforeprint", () => redraw(true));
addEventListener("afterprint", () => redraw(false));
addEventListener("hashchange", route);
route();
