// What the reader has chosen lives in the address, so that Back, reload and links keep it.
const state = {
  get: (key) => new URLSearchParams(location.hash.slice(1)).get(key),
  set(changes, isStep = false) {
    const all = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) value ? all.set(key, value) : all.delete(key);
    history[isStep ? "pushState" : "replaceState"](null, "", `#${all}`);
  },
};

// Users' text reaches the page only through here, as text nodes and attribute values.
const builder = (create) => (tag, attributes = {}, ...children) => {
  const node = create(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
};
const html = builder((tag) => document.createElement(tag));
const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
const button = (text, click, label) => html("button", { type: "button", click, "aria-label": label }, text);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const figureOf = (value, decimals) =>
  value.toLocaleString("en-GB", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative" });
