// The list of rows. Only the cards in view exist, so its length does not matter.

import { byId, element } from "./dom.js";

const HEIGHT = 66;
export const isDone = ({ state }) => state === "checked" || state === "excluded";
const FILTERS = {
  all: () => true,
  flagged: (row) => row.flags.length && row.state === "unchecked",
  unchecked: (row) => !isDone(row),
  sample: (row) => row.drawn,
};

export class Gallery {
  rows = [];
  shown = [];
  current = null;
  #cards = new Map();

  constructor(onOpen) {
    this.onOpen = onOpen;
    byId("list").onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(byId("list"));
  }

  /** Known rows keep their order, so that none moves away under the user. */
  setRows(rows, { reorder }) {
    const rank = new Map(reorder ? [] : this.rows.map((row, index) => [row.id, index]));
    this.rows = rows.toSorted((a, b) => (rank.get(a.id) ?? 0) - (rank.get(b.id) ?? 0));
    const fresh = new Map(rows.map((row) => [row.id, row]));
    this.shown = this.shown.map((row) => fresh.get(row.id)).filter(Boolean);
    if (reorder) this.filter();
    this.draw();
  }

  filter() {
    const [kind, wanted] = [byId("filter").value, byId("search").value.trim().toLowerCase()];
    const passes = FILTERS[kind] ?? ((row) => row.state === kind);
    const words = (row) => `${row.title} ${row.flags.join(" ")}`.toLowerCase();
    this.shown = this.rows.filter((row) => passes(row) && words(row).includes(wanted));
    if (kind === "sample") this.shown.sort((a, b) => a.drawn - b.drawn);
    this.draw();
  }

  neighbour(step) {
    return this.shown[this.shown.findIndex((row) => row.id === this.current) + step];
  }

  select(id) {
    this.current = id;
    const [list, top] = [byId("list"), HEIGHT * this.shown.findIndex((row) => row.id === id)];
    if (top >= 0)
      list.scrollTop = Math.min(Math.max(list.scrollTop, top + HEIGHT - list.clientHeight), top);
    this.draw();
  }

  update({ id, state, count }) {
    Object.assign(this.rows.find((row) => row.id === id) ?? {}, { state, count });
    this.draw();
  }

  draw() {
    const first = Math.floor(byId("list").scrollTop / HEIGHT);
    const inView = this.shown.slice(first, first + byId("list").clientHeight / HEIGHT + 2);
    this.#cards = new Map(inView.map((row, n) => [row.id, this.#card(row, first + n)]));
    byId("cards").style.height = `${HEIGHT * this.shown.length}px`;
    byId("cards").replaceChildren(...this.#cards.values());
  }

  #card(row, index) {
    let card = this.#cards.get(row.id);
    if (!card) {
      const image = Object.assign(new Image(), { alt: "", src: `api/rows/${row.id}/thumbnail` });
      image.onerror = () => image.remove();
      card = element("button", image, element("div"));
      card.onclick = () => this.onOpen(row.id);
    }
    const flag = row.flags.length ? element("mark", row.flags[0]) : "";
    const note =
      row.state === "unchecked"
        ? flag
        : element("em", row.state === "part" ? "part dotted" : row.state);
    const count = row.state === "excluded" ? "" : element("b", row.count ?? "?");
    card.lastChild.replaceChildren(count, note, element("span", element("bdi", row.title)));
    card.title = row.title;
    card.style.top = `${HEIGHT * index}px`;
    card.ariaCurrent = row.id === this.current;
    return card;
  }
}
