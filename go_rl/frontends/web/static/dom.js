// Making elements. Strings always become text nodes, so that a name or a comment can never become markup.

export const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const row = (attributes, ...cells) => html("tr", attributes, ...cells.map((cell) => html("td", {}, cell)));

/** A screen reader speaks a live region whenever it is written to, even with the same words. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
export const enable = (id, enabled) => $(id).setAttribute("aria-disabled", !enabled);

export function onPress(id, action) {
  $(id).addEventListener("click", () => $(id).getAttribute("aria-disabled") !== "true" && action());
}
