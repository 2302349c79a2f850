// Strings become text nodes, never markup. Children that are empty or false are left out.
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// Gives parent these children. What has not changed stays in place, so that text can be
// selected while the page refreshes.
export function show(parent, ...children) {
  const old = [...parent.childNodes], fresh = children.filter(Boolean);
  fresh.forEach((child, i) => {
    if (!old[i]) parent.append(child);
    else if (old[i].cloneNode().isEqualNode(child.cloneNode())) show(old[i], ...child.childNodes);
    else old[i].replaceWith(child);
  });
  old.slice(fresh.length).forEach(child => child.remove());
}

// Gives parent these very elements, and leaves it alone if it has them.
export function keep(parent, elements) {
  if (elements.length !== parent.children.length || elements.some((element, i) => element !== parent.children[i])) {
    parent.replaceChildren(...elements);
  }
}

export const badge = (text, tone) => make("span", `badge ${tone}`, text);

export const count = n => n.toLocaleString("en");

// A figure and its label. The tone applies unless the figure is zero.
export const tally = (n, label, tone = "") => make("span", `tally ${n ? tone : ""}`, make("b", "", count(n)), ` ${label}`);

export function between(earlier, later) {
  const s = Math.max(0, Math.floor((new Date(later) - new Date(earlier)) / 1000));
  const m = Math.floor(s / 60), h = Math.floor(m / 60);
  if (s < 60) return `${s} s`;
  if (m < 60) return `${m} min`;
  if (h < 24) return `${h} h ${m % 60} min`;
  return `${Math.floor(h / 24)} d ${h % 24} h`;
}
