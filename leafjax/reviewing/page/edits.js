// Each row's edits: undo, redo, and saving them in order until the server has them all.

import { call } from "./api.js";

const RETRY_MILLISECONDS = 2000;
const editOf = ({ state, points, reason, rectangle }) => ({ state, points, reason, rectangle });

export class Edits {
  failure = "";
  #rows = new Map();
  #unsaved = new Set();
  #isSaving = false;

  constructor({ onChange, onSaved }) {
    Object.assign(this, { onChange, onSaved });
    addEventListener("beforeunload", (event) => this.isPending && event.preventDefault());
  }

  get isPending() {
    return this.#unsaved.size > 0;
  }

  /** The row as the user should see it. The server's word holds, unless an edit is on its way. */
  adopt(details) {
    const row = this.#rows.get(details.id) ?? { undo: [], redo: [], revision: 0 };
    if (!this.#unsaved.has(row) && details.revision >= row.revision) Object.assign(row, details);
    return this.#rows.set(details.id, row).get(details.id);
  }

  change(row, edit) {
    row.undo.push(editOf(row));
    row.redo = [];
    this.#apply(row, edit);
  }

  step(row, from, to) {
    if (!row[from].length) return;
    row[to].push(editOf(row));
    this.#apply(row, row[from].pop());
  }

  #apply(row, edit) {
    Object.assign(row, edit);
    this.#unsaved.add(row);
    this.onChange(row);
    this.#save();
  }

  async #save() {
    const [row] = this.#unsaved;
    if (this.#isSaving || !row) return;
    this.#isSaving = true;
    const sent = JSON.stringify(editOf(row));
    try {
      const saved = await call(`rows/${row.id}`, { ...editOf(row), revision: row.revision });
      row.revision = saved.revision;
      if (sent === JSON.stringify(editOf(row))) this.#unsaved.delete(row);
      this.failure = "";
      this.onSaved(row);
    } catch (error) {
      this.failure = `Not saved: ${row.title}. ${error.message}`;
      this.onChange(row);
      const theirs = error.status === 409 && (await call(`rows/${row.id}`).catch(() => null));
      this.#unsaved.delete(row);
      if (theirs) {
        row.undo.push(editOf(row));
        this.adopt(theirs);
      } else {
        this.#unsaved.add(row); // behind the other rows
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
    this.#isSaving = false;
    this.onChange(row);
    this.#save();
  }
}
