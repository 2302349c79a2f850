import {badge, between, count, make, show, tally} from "./dom.js";

const stateTones = {running: "good", connecting: "warn", failed: "bad", ended: "plain"};
// Pictures are asked for in few widths, so that viewers share them.
const widthStep = 160;

// Picture shows the latest frame of a live input, or with the empty name that of a pipeline's files.
export class Picture {
  #frame = make("a", "frame", make("span", "muted", "No frame to show"));
  element = make("div", "picture", this.#frame);
  #query;
  #loading = false;
  #shown = null;

  constructor(pipeline, input) {
    this.#query = {pipeline, input};
  }

  // A picture costs the runner an encode, so it is renewed only if it is in sight, and is old or too small.
  update(at) {
    const {top, bottom, width: room} = this.element.getBoundingClientRect();
    const width = Math.ceil(Math.max(1, room * devicePixelRatio) / widthStep) * widthStep;
    const seen = !document.hidden && bottom > 0 && top < innerHeight;
    if (!at || this.#loading || this.#shown && (!seen || this.#shown.at === at && this.#shown.width >= width)) return;
    this.#loading = true;
    const image = new Image();
    image.alt = `The latest frame of ${this.#query.input || this.#query.pipeline}`;
    image.decoding = "sync"; // or the tile could be blank for a moment
    image.onerror = () => this.#loading = false;
    image.onload = () => {
      this.#loading = false;
      this.#shown = {at, width};
      this.#frame.href = `frame?${new URLSearchParams(this.#query)}`;
      this.#frame.replaceChildren(image);
    };
    image.src = `frame?${new URLSearchParams({...this.#query, width, at})}`;
  }
}

// Tile is one live input. All that comes and goes lies over its picture, so that it keeps its size.
export class Tile {
  #picture;
  #overlay = make("div", "overlay");
  #summary = make("summary");
  #facts = make("div", "facts");
  #details = make("details", "", this.#summary, this.#facts);
  #alone = false;

  constructor(pipeline, name) {
    this.#picture = new Picture(pipeline, name);
    this.#picture.element.append(this.#overlay);
    this.element = make("div", "tile", this.#picture.element, this.#details);
  }

  // A tile that is alone has room for its details.
  update(input, format, alone, now) {
    if (alone !== this.#alone) this.#details.open = this.#alone = alone;
    this.element.classList.toggle("stale", input.stale);
    this.element.classList.toggle("troubled", input.problem !== "");
    const {overloaded, unwritten, branch} = input.dropped, dropped = overloaded + unwritten + branch;
    const shownAt = input.last_picture ?? input.last_frame;
    show(this.#overlay,
      make("div", "badges",
        input.stale && input.state === "running" ? badge("stale", "warn") : badge(input.state, stateTones[input.state]),
        input.stale && shownAt && badge(`${between(shownAt, now)} old`, "plain"),
        dropped > 0 && badge(`${count(dropped)} dropped`, "warn")),
      input.problem && make("p", "problem", input.problem));
    show(this.#summary, make("b", "", input.name), make("span", "format muted", format));
    show(this.#facts,
      input.source && make("code", "muted", input.source),
      make("div", "tallies",
        tally(input.frames, input.frames === 1 ? "frame" : "frames"),
        tally(input.connects, input.connects === 1 ? "connection" : "connections"),
        tally(overloaded, "dropped under load", "warn"),
        tally(unwritten, "not written", "bad"),
        tally(branch, "dropped by a branch", "warn"),
        make("span", "tally", input.last_frame ? `last frame ${between(input.last_frame, now)} ago` : "no frame yet")));
    this.#picture.update(input.last_picture);
  }
}
