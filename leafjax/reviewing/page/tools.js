// For a while, the pointer marks a ruler, an organ, a rectangle or a tray's corners in place of dots.

import { call, loadImage } from "./api.js";
import { ask, say } from "./dom.js";
import * as panel from "./panel.js";

const LEAST_SIDE = 32;

export class Tools {
  /** Its `click`, `move` and `accept` replace those of editing. */
  active = null;

  constructor(viewer) {
    this.viewer = viewer;
  }

  #start(instruction, tool) {
    this.stop();
    this.active = tool;
    say("instruction", `${instruction} Esc cancels.`);
  }

  stop() {
    this.active?.end?.();
    [this.active, this.viewer.marks] = [null, []];
    say("instruction", "");
    this.viewer.draw();
  }

  ruler() {
    const click = async (place) => {
      this.viewer.marks.push(place);
      this.viewer.draw();
      if (this.viewer.marks.length < 2) return;
      const [[x, y], [across, down]] = this.viewer.marks;
      const length = await ask("How many millimetres lie between the two marks?", "number");
      this.stop();
      if (length) panel.ask("scale", { resolution: length / Math.hypot(across - x, down - y) });
    };
    this.#start("Click two marks of the ruler.", { click });
  }

  rectangle(onDrawn) {
    const { viewer } = this;
    const click = (place) => {
      const corners = [...viewer.marks, viewer.clamped(place).map(Math.round)];
      if (corners.length < 2) {
        viewer.marks = corners;
        return viewer.draw();
      }
      const [low, high] = [Math.min, Math.max].map((end) =>
        [0, 1].map((axis) => end(...corners.map((corner) => corner[axis]))),
      );
      if (high.some((at, axis) => at - low[axis] < LEAST_SIDE)) return;
      this.stop();
      onDrawn([low, high]);
    };
    this.#start("Click two opposite corners, around 20 or more objects.", { click });
  }

  example(id) {
    const click = (place) => {
      this.stop();
      panel.ask(`rows/${id}/example`, { points: [place] });
    };
    this.#start("Click the middle of one head, fruit or seedling, to count all like it.", {
      click,
    });
  }

  async grid(id) {
    const [tray, image] = await Promise.all([
      call(`rows/${id}/tray`),
      loadImage(`rows/${id}/tray`),
    ]);
    this.stop();
    const [{ viewer }, before] = [this, this.viewer.scene];
    const scene = {
      ...tray,
      image,
      outline: [],
      get edges() {
        return gridLines(this);
      },
    };
    const accept = () => {
      panel.ask(`rows/${id}/tray`, { points: scene.points });
      this.stop();
    };
    this.#start("Drag the corners to the tray's. Enter applies the grid to every photo.", {
      accept,
      end: () => viewer.show(before),
    });
    Object.assign(viewer, { showsDots: true, showsOutlines: true }).show(scene);
  }
}

function gridLines({ points: [first, second, third, fourth], rows, columns }) {
  const between = (a, b, share) => a.map((at, axis) => at + share * (b[axis] - at));
  const lines = (number, a, b, c, d) =>
    Array.from({ length: number + 1 }, (_, n) => [
      between(a, b, n / number),
      between(c, d, n / number),
    ]);
  return [
    ...lines(columns, first, second, fourth, third),
    ...lines(rows, first, fourth, second, third),
  ];
}
