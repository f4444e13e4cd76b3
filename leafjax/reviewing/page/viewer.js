// The photo and what is drawn over it. Places are in the photo's own pixels.

const COLOURS = ["#f0e442", "#56b4e9", "#fff", "#e69f00", "#e8a0cb"];
const [MOST_ZOOM, DOT] = [40, 9];

export class Viewer {
  scene = null;
  showsDots = true;
  showsOutlines = true;
  aim = null;
  marks = [];
  #zoom = 1;
  #centre = [0, 0];
  #isDue = false;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.draw()).observe(canvas);
    this.sprite = new OffscreenCanvas(32, 32);
    const pen = this.sprite.getContext("2d");
    pen.arc(16, 16, 13, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: "#f0195f", strokeStyle: "#fff", lineWidth: 5 });
    pen.fill();
    pen.stroke();
  }

  /** A scene has an image, its box in the photo, points, an outline, the leaves' edges
   * and perhaps a rectangle that the points keep to. */
  show(scene, { isPlant } = {}) {
    Object.assign(this, { scene, aim: null });
    const plant = isPlant && scene.points.length > 1 && around(scene.points);
    if (scene) this.fit(plant && plant[2] < Math.max(...scene.box.slice(2)) ? plant : scene.box);
    this.draw();
  }

  fit([left, top, width, height] = this.scene.box) {
    const { clientWidth, clientHeight } = this.canvas;
    this.#zoom = Math.min(clientWidth / width, clientHeight / height, MOST_ZOOM);
    this.#centre = [left + width / 2, top + height / 2];
    this.draw();
  }

  get zoom() {
    return this.#zoom;
  }

  get centre() {
    return this.#centre;
  }

  placeOf({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const offsets = [clientX - left - width / 2, clientY - top - height / 2];
    return this.#centre.map((middle, axis) => middle + offsets[axis] / this.#zoom);
  }

  /** Where dots may lie. */
  get field() {
    const [low, high] = this.scene.rectangle ?? [];
    return low ? [...low, high[0] - low[0], high[1] - low[1]] : this.scene.box;
  }

  /** The nearest place in a box. */
  clamped(place, box = this.scene.box) {
    return place.map((at, axis) => Math.min(Math.max(at, box[axis]), box[axis] + box[axis + 2]));
  }

  pan(shift) {
    this.#centre = this.clamped(this.#centre.map((middle, axis) => middle + shift[axis]));
    this.draw();
  }

  zoomBy(factor, about = this.aim ?? this.#centre) {
    const least = 200 / Math.max(...this.scene.box.slice(2));
    const zoom = Math.min(Math.max(this.#zoom * factor, least), MOST_ZOOM);
    const share = 1 - this.#zoom / zoom;
    this.#zoom = zoom;
    this.pan(about.map((at, axis) => share * (at - this.#centre[axis])));
  }

  draw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#paint();
    });
  }

  #paint() {
    const { canvas, scene } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    if (!scene) return;
    const [pen, scale, pixel] = [
      canvas.getContext("2d"),
      this.#zoom * devicePixelRatio,
      1 / this.#zoom,
    ];
    const [x, y] = this.#centre;
    pen.setTransform(
      scale,
      0,
      0,
      scale,
      canvas.width / 2 - scale * x,
      canvas.height / 2 - scale * y,
    );
    pen.drawImage(scene.image, ...scene.box);
    Object.assign(pen, { lineWidth: 1.6 * pixel, lineJoin: "round" });
    stroke(pen, scene.outline, "#ffe14d");
    if (scene.rectangle) {
      pen.beginPath();
      for (const box of [scene.box, this.field]) pen.rect(...box);
      pen.fillStyle = "#171b18b0";
      pen.fill("evenodd");
    }
    if (this.showsOutlines) {
      for (const [n, edge] of scene.edges.entries()) stroke(pen, edge, COLOURS[n % COLOURS.length]);
    }
    const side = DOT * pixel;
    for (const [across, down] of this.showsDots ? scene.points : []) {
      pen.drawImage(this.sprite, across - side / 2, down - side / 2, side, side);
    }
    for (const [across, down] of this.aim ? [this.aim, ...this.marks] : this.marks) {
      pen.strokeStyle = "#00d5ff";
      pen.strokeRect(across - side, down - side, 2 * side, 2 * side);
    }
  }
}

function stroke(pen, corners, colour) {
  pen.beginPath();
  for (const corner of corners) pen.lineTo(...corner);
  pen.closePath();
  pen.strokeStyle = colour;
  pen.stroke();
}

/** A plant's box, with room for its leaves' tips and for leaves that have no dot. */
function around(points) {
  const spans = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [[left, right], [top, bottom]] = spans.map((own) => [Math.min(...own), Math.max(...own)]);
  const side = 2.2 * Math.max(right - left, bottom - top, 20);
  return [(left + right - side) / 2, (top + bottom - side) / 2, side, side];
}
