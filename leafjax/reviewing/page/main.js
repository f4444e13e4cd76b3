import { call, loadImage } from "./api.js";
import * as candidates from "./candidates.js";
import { drawCurve } from "./curve.js";
import { ask, byId, element, say } from "./dom.js";
import { Edits } from "./edits.js";
import { Gallery, isDone } from "./gallery.js";
import * as panel from "./panel.js";
import { dotAt, listen } from "./pointer.js";
import { Tools } from "./tools.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer(byId("canvas"));
const gallery = new Gallery(open);
const edits = new Edits({ onChange: refresh, onSaved: outline });
const images = new Map();
const tools = new Tools(viewer);
let [summary, row] = [null, null];

function imageOf(id) {
  if (!images.has(id)) {
    const loading = loadImage(`rows/${id}`);
    loading.catch(() => images.delete(id));
    images.set(id, loading);
  }
  if (images.size > 4) images.delete(images.keys().next().value);
  return images.get(id);
}

async function open(id) {
  tools.stop();
  gallery.select(id);
  row = null;
  viewer.show(null);
  say("message", id ? "Loading…" : "Nothing matches.");
  refresh();
  if (!id) return;
  try {
    const [details, image] = await Promise.all([call(`rows/${id}`), imageOf(id)]);
    if (gallery.current !== id) return;
    row = edits.adopt(details);
    viewer.show({ ...details, image, points: row.points, edges: [] }, { isPlant: summary.plants });
    say("message", "");
    refresh(row);
    outline(row);
  } catch (error) {
    if (gallery.current === id) say("message", error.message);
  }
  if (gallery.neighbour(1)) imageOf(gallery.neighbour(1).id);
}

async function outline(own) {
  if (!summary.outlines || !viewer.showsOutlines || own !== row || own.rectangle) return;
  const { points } = own;
  const edges = await call(`rows/${own.id}/outlines`).catch(() => []);
  if (own !== row || points !== own.points || tools.active) return;
  viewer.scene.edges = edges;
  viewer.draw();
}

function refresh(changed) {
  if (changed && (changed.state !== "unchecked" || changed.undo.length)) {
    gallery.update({
      ...changed,
      count: changed.rectangle ? changed.count : changed.points.length,
    });
  }
  const done = gallery.rows.filter(isDone).length;
  byId("progress").textContent = `${done} of ${gallery.rows.length} ${summary.unit}s checked`;
  say("failure", edits.failure);
  const saved = row && row.state !== "unchecked" && !edits.failure ? "Saved" : "";
  byId("saved").textContent = edits.isPending ? (edits.failure ? "Not saved" : "Saving…") : saved;
  for (const id of ["undo", "redo"]) byId(id).disabled = !row?.[id].length;
  for (const id of ["accept", "exclude", "ruler", "find", "example", "grid"])
    byId(id).disabled = !row;
  byId("rectangle").disabled = !row || isDone(row);
  byId("rectangle").textContent = row?.rectangle ? "Dot all of it" : "Dot a rectangle";
  byId("count").textContent = row ? row.points.length : "";
  byId("title").textContent = gallery.rows.find((each) => each.id === gallery.current)?.title ?? "";
  byId("title").title = byId("title").textContent;
  byId("facts").textContent = row ? factsOf(row) : "";
  const flags = row?.state === "unchecked" ? row.flags : [];
  byId("flags").replaceChildren(
    ...flags.flatMap((flag) => [element("mark", flag), ` ${summary.meanings[flag] ?? ""} `]),
  );
  if (row && changed === row && !tools.active)
    Object.assign(viewer.scene, { points: row.points, rectangle: row.rectangle });
  if (row) drawCurve(row.days, gallery);
  viewer.draw();
}

function factsOf({ state, reason, count, interval, points }) {
  if (state === "part") return "Dot every object inside, for Learn";
  if (state !== "unchecked") return state === "checked" ? "Checked" : `Excluded: ${reason}`;
  if (!interval) return "Not checked";
  const hidden = count > points.length ? `, ${count - points.length} with no dot` : "";
  return `The model counts ${count} (${interval.join(" to ")})${hidden}`;
}

function setPoints(points, rectangle = row.rectangle) {
  edits.change(row, { state: rectangle ? "part" : "checked", points, reason: "", rectangle });
}

const isIn = ([low, high], place) => place.every((at, axis) => low[axis] <= at && at <= high[axis]);

function toggleRectangle() {
  if (row.rectangle) {
    const outside = row.predicted.filter((place) => !isIn(row.rectangle, place));
    setPoints([...row.points, ...outside], null);
    return viewer.fit();
  }
  tools.rectangle((rectangle) => {
    [row.predicted, viewer.scene.edges] = [row.points, []];
    setPoints(
      row.points.filter((place) => isIn(rectangle, place)),
      rectangle,
    );
    viewer.fit(viewer.field);
  });
}

function click(place) {
  if (tools.active) return tools.active.click?.(place);
  if (!viewer.showsDots) return;
  const dot = dotAt(viewer, place);
  if (dot >= 0) return setPoints(row.points.toSpliced(dot, 1));
  const isInField = viewer.clamped(place, viewer.field).every((at, axis) => at === place[axis]);
  if (isInField) setPoints([...row.points, place.map((at) => +at.toFixed(2))]);
}

function move(step) {
  if (gallery.neighbour(step)) open(gallery.neighbour(step).id);
}

function otherDay(step) {
  const day = row.days[row.days.findIndex(([id]) => id === row.id) + step];
  if (day) open(day[0]);
}

function aim(across, down, event) {
  const shift = [across, down].map((way) => (way * (event.shiftKey ? 40 : 5)) / viewer.zoom);
  viewer.aim = viewer.clamped((viewer.aim ?? viewer.centre).map((at, axis) => at + shift[axis]));
  viewer.draw();
}

function toggle(layer) {
  viewer[layer] = !viewer[layer];
  viewer.draw();
  outline(row);
}

const ACTIONS = {
  accept() {
    if (tools.active) return tools.active.accept?.();
    if (row.state === "unchecked") setPoints(row.points);
    move(1);
  },
  async exclude() {
    const own = row;
    const reason = await ask("Why is it excluded?");
    if (reason) edits.change(own, { state: "excluded", reason, rectangle: null });
  },
  undo: () => edits.step(row, "undo", "redo"),
  redo: () => edits.step(row, "redo", "undo"),
};
const KEYS = {
  enter: ACTIONS.accept,
  x: ACTIONS.exclude,
  z: (event) => (event.shiftKey ? ACTIONS.redo() : ACTIONS.undo()),
  y: ACTIONS.redo,
  c: () => setPoints([]),
  u: () =>
    row.state !== "unchecked" &&
    edits.change(row, { state: "unchecked", reason: "", rectangle: null }),
  o: () => toggle("showsOutlines"),
  d: () => toggle("showsDots"),
  "+": () => viewer.zoomBy(1.3),
  "=": () => viewer.zoomBy(1.3),
  "-": () => viewer.zoomBy(1 / 1.3),
  0: () => viewer.fit(),
  " ": () => viewer.aim && click(viewer.aim),
  escape: () => tools.stop(),
  "[": () => otherDay(-1),
  "]": () => otherDay(1),
  arrowleft: (event) => aim(-1, 0, event),
  arrowright: (event) => aim(1, 0, event),
  arrowup: (event) => aim(0, -1, event),
  arrowdown: (event) => aim(0, 1, event),
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isOwn =
    event.target.closest("input, select, dialog") ||
    (event.target.closest("button") && /^(enter| )$/.test(key));
  if (isOwn || event.altKey || ((event.ctrlKey || event.metaKey) && !"zy".includes(key))) return;
  const step = { n: 1, p: -1 }[key];
  if (!step && !(row && KEYS[key])) return;
  event.preventDefault();
  if (step) move(step);
  else if (!(event.repeat && key === "enter")) KEYS[key](event); // a held key has seen nothing
});
// After a click on a button, Enter accepts again.
addEventListener(
  "click",
  (event) => event.detail && event.target.closest("button:not(dialog *)") && byId("canvas").focus(),
);

function narrow() {
  gallery.filter();
  if (!gallery.shown.some((each) => each.id === gallery.current)) open(gallery.shown[0]?.id);
}

async function load() {
  const earlier = summary;
  summary = await call("rows");
  panel.describe(summary);
  gallery.setRows(summary.rows, { reorder: earlier?.model !== summary.model });
  if (!earlier)
    return open(
      gallery.shown.find((each) => each.state === "unchecked")?.id ?? gallery.shown[0]?.id,
    );
  const own = row;
  if (own?.state === "unchecked") outline(edits.adopt(await call(`rows/${own.id}`)));
  refresh(own?.state === "unchecked" ? own : undefined);
}

for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;
byId("search").oninput = narrow;
byId("filter").onchange = () => {
  narrow();
  byId("canvas").focus();
};
byId("ruler").onclick = () => tools.ruler();
byId("find").onclick = () => panel.ask(`rows/${row.id}/candidates`);
byId("rectangle").onclick = toggleRectangle;
byId("example").onclick = () => tools.example(row.id);
byId("grid").onclick = () => tools.grid(row.id).catch((error) => say("instruction", error.message));
byId("sample").onclick = async () => {
  if (!gallery.rows.some((each) => each.drawn && each.state === "unchecked"))
    await panel.ask("sample");
  await load();
  [byId("filter").value, byId("search").value] = ["sample", ""];
  gallery.filter();
  open(gallery.shown.find((each) => each.state === "unchecked")?.id);
};
listen(viewer, { onClick: click, onMove: (points) => tools.active || setPoints(points) });
await load().catch((error) => say("message", error.message));
panel.watch((status) => {
  candidates.offer(status);
  return status.generation !== summary?.generation && load();
});
