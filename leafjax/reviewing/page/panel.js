// The side panel: learning, the random sample, and what the server is busy with.

import { call } from "./api.js";
import { byId, say } from "./dom.js";

const POLL_MILLISECONDS = 700;
let [refusal, rows] = ["", 1];

export async function ask(path, body = {}) {
  refusal = await call(path, body).then(
    () => "",
    (error) => error.message,
  );
  say("trouble", refusal);
}

export function describe(summary) {
  rows = summary.rows.length;
  byId("name").textContent = summary.name;
  byId("model").textContent = /^\d+$/.test(summary.model)
    ? `model ${summary.model}`
    : summary.model;
  byId("grid").hidden = summary.unit !== "pot";
  byId("crop").hidden = summary.unit === "pot";
  byId("scaling").hidden = summary.unit === "plot";
  const { resolution, aside } = summary;
  byId("resolution").textContent = resolution
    ? `${+resolution.toPrecision(4)} mm to a pixel`
    : "In pixels";
  say("aside", aside.length ? `Kept aside, as the photo has changed: ${aside.join(", ")}` : "");
}

/** Calls back with each status, for as long as the page is open. */
export async function watch(onStatus) {
  try {
    const status = await call("status");
    const idle = status.behind ? "The tables are behind" : "The tables are up to date";
    byId("work").textContent = status.doing ? `${status.doing}… ${status.seconds} s` : idle;
    byId("bar").hidden = !status.doing;
    if (status.done) byId("bar").value = status.done / rows;
    else byId("bar").removeAttribute("value");
    say("trouble", refusal || status.error);
    byId("back").hidden = !status.canGoBack;
    byId("copy").hidden = !status.sentence;
    byId("sentence").textContent =
      status.sentence ?? "Check 10 or more rows drawn at random, in order.";
    await onStatus(status);
  } catch (error) {
    say("trouble", error.message);
  }
  setTimeout(() => watch(onStatus), POLL_MILLISECONDS);
}

byId("learn").onclick = () => ask("learn");
byId("back").onclick = () => ask("back");
byId("copy").onclick = () => navigator.clipboard.writeText(byId("sentence").textContent);
