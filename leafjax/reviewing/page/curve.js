// One plant's counts over time. A point opens its row.

import { byId } from "./dom.js";

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
  return made;
}

export function drawCurve(days, gallery) {
  const counts = new Map(days.length ? gallery.rows.map((row) => [row.id, row.count]) : []);
  const known = days.filter(([id]) => counts.has(id));
  byId("days").hidden = known.length < 2;
  if (known.length < 2) return;
  const most = Math.max(1, ...known.map(([id]) => counts.get(id)));
  const [first, last] = [known[0][1], known.at(-1)[1]];
  const places = known.map(([id, time]) => [
    28 + (204 * (time - first)) / (last - first || 1),
    74 - (66 * counts.get(id)) / most,
  ]);
  const points = known.map(([id], n) => {
    const isNow = id === gallery.current;
    const point = shape("circle", {
      cx: places[n][0],
      cy: places[n][1],
      r: isNow ? 5 : 3.5,
      class: isNow ? "now" : "",
    });
    return Object.assign(point, { onclick: () => gallery.onOpen(id) });
  });
  const labels = [
    [most, 12],
    [0, 78],
  ].map(([textContent, y]) => Object.assign(shape("text", { y }), { textContent }));
  byId("curve").replaceChildren(
    shape("polyline", { points: places.join(" ") }),
    ...points,
    ...labels,
  );
}
