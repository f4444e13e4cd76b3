// AutoCount's candidate classes, of which the user picks one.

import { byId, element } from "./dom.js";
import * as panel from "./panel.js";

let searchesSeen = null;

/** Opens them when the server has found new ones. */
export function offer({ candidates, searches }) {
  const isNew = searches > (searchesSeen ?? searches);
  searchesSeen = searches;
  if (!isNew || !candidates.length) return;
  byId("classes").replaceChildren(...candidates.map(card));
  byId("candidates").returnValue = "";
  byId("candidates").showModal();
  byId("classes").firstChild.focus();
}

function card({ label, doubt }, rank) {
  const src = `api/candidates/${label}?${searchesSeen}`;
  const image = Object.assign(new Image(), { alt: `Class ${label}`, src });
  const note = doubt ? `Unlikely: ${doubt}.` : rank ? "Possible" : element("em", "Likeliest");
  const made = element("button", image, element("p", note));
  return Object.assign(made, { className: "card", value: label });
}

byId("candidates").onclose = ({ target: { returnValue } }) => {
  if (returnValue === "example") byId("example").click();
  else if (returnValue) panel.ask("choice", { label: +returnValue });
};
