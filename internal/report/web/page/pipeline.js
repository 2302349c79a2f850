import {keep, make, show, tally} from "./dom.js";
import {inWords} from "./format.js";
import {Graph} from "./graph.js";
import {Picture, Tile} from "./tile.js";

// An input that keeps its name but gets another address is another camera, and has a new tile.
const keyOf = input => JSON.stringify([input.name, input.source]);

export class PipelineView {
  graph = new Graph();
  #name;
  #tiles = new Map();
  #wall = make("div", "tiles");
  #picture;
  #progress = make("div", "facts");
  #files;

  constructor(name) {
    this.#name = name;
    this.#picture = new Picture(name, "");
    this.#files = make("div", "beside", this.#picture.element, this.#progress);
    this.section = make("section", "panel pipeline", make("h2", "", name), this.#wall, this.#files, this.graph.element);
  }

  update(pipeline, now) {
    const live = pipeline.live_inputs, alone = live.length === 1;
    this.#tiles = new Map(live.map(input => [keyOf(input), this.#tiles.get(keyOf(input)) ?? new Tile(this.#name, input.name)]));
    this.#wall.hidden = live.length === 0;
    this.#wall.className = `tiles ${alone ? "one" : live.length <= 4 ? "few" : "many"}`;
    keep(this.#wall, [...this.#tiles.values()].map(tile => tile.element));
    const formats = pipeline.stages.flatMap(stage => stage.links).flatMap(link => link.formats);
    for (const input of live) {
      const first = formats.find(format => format.width && format.inputs.includes(input.name));
      this.#tiles.get(keyOf(input)).update(input, first && inWords(first), alone, now);
    }

    const files = fileInputs(pipeline.inputs);
    this.#files.hidden = live.length > 0 && files.length === 0;
    show(this.#progress, ...files);
    this.#picture.update(pipeline.last_picture);
    this.graph.draw(pipeline.stages);
  }
}

function fileInputs(inputs) {
  const parts = [["done", "good"], ["failed", "bad"], ["active", "busy"], ["waiting", ""]];
  if (!parts.some(([state]) => inputs[state])) return [];
  const bar = make("div", "bar", ...parts.filter(([state]) => inputs[state]).map(([state, tone]) => {
    const part = make("i", tone);
    part.style.flexGrow = inputs[state];
    return part;
  }));
  return [make("h3", "", "Files"), bar, make("div", "tallies", ...parts.map(([state, tone]) => tally(inputs[state], state, tone)))];
}
