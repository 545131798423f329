// All elements are made here. Strings become text nodes, so nothing that users name is ever read as markup.
import { icon } from "./icons.js";

export const byId = (id) => document.getElementById(id);

/** Makes an element, as in h("button.primary", {onclick}, "Save"). Its children are as in `fill`. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

/** Replaces an element's children. Lists are flattened; false, null, undefined and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export const button = (label, onclick, properties = {}) =>
  h("button", { type: "button", onclick, ...properties }, label);

export const iconButton = (name, title, onclick, properties = {}) =>
  h("button.icon", { type: "button", title, "aria-label": title, onclick, ...properties }, icon(name));

/** Makes a labelled control, with an optional hint below it. */
export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

/** Makes a drop-down list. `options` is a list of [value, label]. */
export const select = (options, properties = {}) =>
  h(
    "select",
    properties,
    options.map(([value, label]) => h("option", { value }, label)),
  );

/** Makes a table from a list of headings and a list of rows. */
export const table = (headings, rows) =>
  h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((heading) => h("th", {}, heading)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) =>
        h(
          "tr",
          {},
          row.map((cell) => h("td", {}, cell)),
        ),
      ),
    ),
  );

/** Makes the text that stands in for missing content. */
export const empty = (...text) => h("p.empty", {}, ...text);

/** Makes a grade's name, marked as accepted or rejected. */
export const gradeBadge = ({ grade, accept }) =>
  h(
    `span.grade.${accept ? "accepted" : "rejected"}`,
    { title: accept ? "Accepted" : "Rejected" },
    icon(accept ? "accept" : "reject"),
    grade,
  );

/** Shows a message for some seconds. `kind` is "info" or "error". */
export function toast(message, kind = "info") {
  const toasts = byId("toasts");
  if ([...toasts.children].some((shown) => shown.textContent === message)) return;
  const note = h(`div.toast.${kind}`, { onclick: () => note.remove() }, message);
  toasts.append(note);
  toasts.hidePopover(); // so that it comes above a dialog that was opened since
  toasts.showPopover();
  setTimeout(() => note.remove(), kind === "error" ? 12000 : 5000);
}
