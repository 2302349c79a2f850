import {badge, count, make, show} from "./dom.js";

// In pixels: the least room for a stage and its arrow, and the indent of a branch.
const columnWidth = 180, indent = 28;

function svg(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Graph draws a pipeline across the page, a row to a branch. Where that does not fit, it
// draws it downwards, with branches indented.
export class Graph {
  #cards = make("div", "cards");
  #edges = svg("svg", {"aria-hidden": "true"});
  #stages = [];
  element = make("div", "graph", this.#edges, this.#cards);

  draw(stages = this.#stages) {
    this.#stages = stages;
    const nodes = arrange(stages);
    const columns = Math.max(0, ...nodes.map(node => node.column)) + 1;
    const across = columns * columnWidth <= this.element.clientWidth;
    this.#cards.className = `cards ${across ? "across" : "down"}`;
    show(this.#cards, ...nodes.map(node => {
      const element = card(node.stage);
      if (across) element.style.gridArea = `${node.row + 1} / ${node.column + 1}`;
      else element.style.marginLeft = `${node.level * indent}px`;
      return element;
    }));

    nodes.forEach((node, i) => {
      const {offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height} = this.#cards.children[i];
      node.box = {x, y, right: x + width, bottom: y + height};
    });
    show(this.#edges, ...nodes.filter(node => node.parent).map(node => svg("path", {
      d: (across ? edgeAcross : edgeDown)(node.parent.box, node.box),
      "data-from": node.parent.stage.name,
      "data-to": node.stage.name,
    })));
  }
}

// Lists the stages depth first, each with its place in both layouts.
function arrange(stages) {
  const byName = new Map(), roots = [], nodes = [];
  for (const stage of stages) {
    const node = {stage, parent: byName.get(stage.from), children: []};
    (node.parent?.children ?? roots).push(node);
    byName.set(stage.name, node);
  }
  let row = 0;
  const visit = (node, column, level) => {
    nodes.push(Object.assign(node, {row, column, level}));
    if (node.children.length === 0) row++;
    for (const child of node.children) visit(child, column + 1, level + (node.children.length > 1 ? 1 : 0));
  };
  roots.forEach(root => visit(root, 0, 0));
  return nodes;
}

// Arrows meet a card at the height of its name.
const port = 19, bend = 7;
const turnRight = (x, y) => `V${y - bend} Q${x},${y} ${x + bend},${y}`;
const arrowRight = x => `H${x - 2} m-4,-4 l4,4 l-4,4`;

function edgeAcross(from, to) {
  const start = from.y + port, end = to.y + port, middle = (from.right + to.x) / 2 - 3;
  const descent = end > start ? `H${middle - bend} Q${middle},${start} ${middle},${start + bend} ${turnRight(middle, end)}` : "";
  return `M${from.right},${start} ${descent} ${arrowRight(to.x)}`;
}

function edgeDown(from, to) {
  const x = from.x + 12;
  if (to.x > from.x) return `M${x},${from.bottom} ${turnRight(x, to.y + port)} ${arrowRight(to.x)}`;
  return `M${x},${from.bottom} V${to.y - 2} m-4,-4 l4,4 l4,-4`;
}

function card(stage) {
  const filled = make("i", "busy");
  filled.style.width = `${(stage.share * 100).toFixed(1)}%`;
  const rate = stage.rate >= 100 ? count(Math.round(stage.rate)) : stage.rate.toFixed(1);
  return make("div", "stage",
    make("div", "heading",
      make("b", "", stage.name),
      stage.backend && badge(stage.backend.toUpperCase(), stage.backend === "gpu" ? "good" : "plain")),
    stage.element !== stage.name && make("div", "muted", stage.element),
    stage.properties.length > 0 && make("div", "properties", ...stage.properties.map(({name, value}) =>
      make("div", "", make("span", "muted", `${name}: `), value))),
    stage.backend_reason && make("div", "reason muted", `Not on the GPU: ${stage.backend_reason}`),
    make("div", "tallies",
      make("span", "tally", make("b", "", rate), " fps"),
      make("span", "tally", make("b", "", `${Math.round(stage.share * 100)}%`), " of time")),
    make("div", "bar", filled));
}
