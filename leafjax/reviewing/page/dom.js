// Users' text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Hides the element while it has nothing to say. */
export function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/** The answer, or null if the user cancels. */
export function ask(question, type = "text") {
  const dialog = byId("dialog");
  byId("question").textContent = question;
  Object.assign(byId("answer"), { type, value: "", min: 0.001, step: "any" });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? byId("answer").value : null);
  });
}
