import {badge, between, make, show, tally} from "./dom.js";
import {Graph} from "./graph.js";

const stateTones = {running: "good", connecting: "warn", failed: "bad", ended: "plain"};

export class PipelineView {
  graph = new Graph();
  #inputs = make("div", "inputs");
  #picture = make("div", "picture", make("span", "muted", "No frame to show"));
  #name;
  #loading = false;
  #pictured = false;

  constructor(name) {
    this.#name = name;
    this.section = make("section", "panel pipeline",
      make("h2", "", name), make("div", "details", this.#picture, this.#inputs), this.graph.element);
  }

  update(pipeline, now) {
    this.graph.draw(pipeline.stages);
    show(this.#inputs,
      pipeline.live_inputs.length > 0 && make("div", "",
        make("h3", "", "Live inputs"), ...pipeline.live_inputs.map(input => liveInput(input, now))),
      fileInputs(pipeline.inputs));
    this.#loadPicture();
  }

  // A picture costs the runner an encode, so one that is out of sight is not renewed.
  #loadPicture() {
    const {top, bottom} = this.#picture.getBoundingClientRect();
    const seen = !document.hidden && bottom > 0 && top < innerHeight;
    if (this.#loading || (this.#pictured && !seen)) return;
    this.#loading = true;
    const image = new Image();
    image.alt = `The latest frame of ${this.#name}`;
    image.onerror = () => this.#loading = false;
    image.onload = () => {
      this.#loading = false;
      this.#pictured = true;
      this.#picture.replaceChildren(image);
    };
    image.src = `frame?${new URLSearchParams({pipeline: this.#name, at: Date.now()})}`;
  }
}

function liveInput(input, now) {
  return make("div", "input",
    make("div", "heading",
      badge(input.state, stateTones[input.state]), make("b", "", input.name), input.source && make("code", "muted", input.source)),
    input.problem && make("p", "problem", input.problem),
    make("div", "tallies",
      tally(input.frames, input.frames === 1 ? "frame" : "frames"),
      tally(input.connects, input.connects === 1 ? "connection" : "connections"),
      tally(input.dropped.overloaded, "dropped under load", "warn"),
      tally(input.dropped.unwritten, "not written", "bad"),
      make("span", "tally", input.last_frame ? `last frame ${between(input.last_frame, now)} ago` : "no frame yet")));
}

function fileInputs(inputs) {
  const parts = [["done", "good"], ["failed", "bad"], ["active", "busy"], ["waiting", ""]];
  if (!parts.some(([state]) => inputs[state])) return null;
  const bar = make("div", "bar", ...parts.filter(([state]) => inputs[state]).map(([state, tone]) => {
    const part = make("i", tone);
    part.style.flexGrow = inputs[state];
    return part;
  }));
  return make("div", "", make("h3", "", "Files"), make("div", "input",
    bar, make("div", "tallies", ...parts.map(([state, tone]) => tally(inputs[state], state, tone)))));
}
