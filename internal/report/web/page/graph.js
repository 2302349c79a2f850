import {badge, count, make, show} from "./dom.js";
import {describe, inWords} from "./format.js";

// In pixels: the least room for a stage, the room for a link and its label, and the indent of a branch.
const cardWidth = 140, linkWidth = 84, indent = 28;
// A link's label has room for so many formats.
const formatsShown = 3;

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
    const across = columns * (cardWidth + linkWidth) - linkWidth <= this.element.clientWidth;
    this.#cards.className = `cards ${across ? "across" : "down"}`;
    this.#cards.style.gridTemplateColumns = across ? Array(columns).fill("minmax(0, 240px)").join(` ${linkWidth}px `) : "";
    const boxes = nodes.flatMap(node => [
      {node, column: 2 * node.column, element: make("div", "links", ...node.links.map(link => label(link, node.links.length > 1)))},
      {node, column: 2 * node.column + 1, element: card(node.stage)},
    ].slice(node.links.length > 0 ? 0 : 1));
    const lanes = across ? nodes.flatMap(node => node.links).filter(link => link.lane !== undefined) : [];
    for (const {node, column, element} of boxes) {
      if (across) element.style.gridArea = `${node.row + 1} / ${column}`;
      else element.style.marginLeft = `${node.level * indent}px`;
      if (element.className === "links" && node.links.at(-1).from.out.length > 1) element.classList.add("branch");
    }
    show(this.#cards, ...boxes.map(box => box.element), ...lanes.map(link => {
      const element = make("div", "lane");
      element.style.gridArea = `${link.lane + 1} / 1`;
      return element;
    }));

    const placed = [...this.#cards.children];
    for (const node of nodes) {
      if (node.links.length > 0) [...placed.shift().children].forEach((element, i) => node.links[i].top = element.offsetTop);
      const {offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height} = placed.shift();
      node.box = {x, y, right: x + width, bottom: y + height};
    }
    for (const link of lanes) link.laneTop = placed.shift().offsetTop;
    show(this.#edges, ...nodes.flatMap(node => node.links).map(link => svg("path", {
      d: (across ? edgeAcross : edgeDown)(link),
      "data-from": link.from.stage.name,
      "data-to": link.to.stage.name,
    })));
  }
}

// Lists the stages depth first, each with its place in both layouts. A stage that several others
// feed follows the last of them, and each other link to it gets a lane: an empty row to run along.
function arrange(stages) {
  const byName = new Map(), nodes = [];
  for (const stage of stages) {
    const node = {stage, out: [], reached: []};
    node.links = stage.links.filter(link => byName.has(link.from)).map(({from, formats}) => ({from: byName.get(from), to: node, formats}));
    node.column = Math.max(-1, ...node.links.map(link => link.from.column)) + 1;
    for (const link of node.links) link.from.out.push(link);
    byName.set(stage.name, node);
  }
  let row = 0;
  const visit = (node, level) => {
    nodes.push(Object.assign(node, {row, level, links: node.reached}));
    if (node.out.length === 0) row++;
    for (const link of node.out) {
      if (link.to.reached.push(link) < link.to.links.length) link.lane = row++;
      else visit(link.to, level + (node.out.length > 1 ? 1 : 0));
    }
  };
  [...byName.values()].filter(node => node.column === 0).forEach(root => visit(root, 0));
  return nodes;
}

// Arrows meet a card at the height of its name.
const port = 19, bend = 5;
const turnRight = (x, y) => `V${y - bend} Q${x},${y} ${x + bend},${y}`;
const arrowRight = x => `H${x - 2} m-4,-4 l4,4 l-4,4`;
const stepDown = (x, from, to) => to > from ? `H${x - bend} Q${x},${from} ${x},${from + bend} ${turnRight(x, to)}` : "";

function edgeAcross(link) {
  const {from: {box: from}, to: {box: to, links}, top, laneTop} = link;
  const start = from.y + port, along = (laneTop ?? to.y) + port;
  // Each further link into a stage turns down a little sooner, so that the lines stay apart.
  const turn = to.x - linkWidth + 15 - 9 * links.indexOf(link) / Math.max(1, links.length - 1);
  return `M${from.right},${start} ${stepDown(from.right + 7, start, along)} ${stepDown(turn, along, top + port)} ${arrowRight(to.x)}`;
}

function edgeDown({from: {box: from}, to: {box: to}, lane}) {
  if (lane !== undefined) return `M${from.right},${from.y + port} h12 V${to.y + port} H${to.right + 2} m4,-4 l-4,4 l4,4`;
  const x = from.x + 12;
  if (to.x > from.x) return `M${x},${from.bottom} ${turnRight(x, to.y + port)} ${arrowRight(to.x)}`;
  return `M${x},${from.bottom} V${to.y - 2} m-4,-4 l4,4 l4,-4`;
}

// Where cameras differ, a label counts those that have each format, and its tooltip names them.
function label({from, formats}, named) {
  const shown = formats.length > formatsShown ? formats.slice(0, formatsShown - 1) : formats;
  const element = make("div", "link",
    named && make("b", "", from.stage.name),
    ...shown.map(format => {
      const {size, kind} = describe(format), users = formats.length > 1 ? ` (${format.inputs.length || "files"})` : "";
      return make("div", "", size && make("span", "", size), make("span", "", kind + users));
    }),
    shown.length < formats.length && make("div", "", `+${formats.length - shown.length} more`));
  if (formats.length > 1) element.title = formats.map(format => `${inWords(format)}: ${format.inputs.join(", ") || "files"}`).join("\n");
  return element;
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
    make("div", "tallies",
      make("span", "tally", make("b", "", rate), " fps"),
      make("span", "tally", make("b", "", `${Math.round(stage.share * 100)}%`), " of time")),
    make("div", "bar", filled));
}
