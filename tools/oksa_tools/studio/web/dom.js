// All elements are made here. Strings become text nodes, so nothing that users name is ever read as markup.
import { icon } from "./icons.js";

export const byId = (id) => document.getElementById(id);

/** h("button.primary", {onclick}, "Save"). Children that are false, null or undefined are left out. */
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

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export const button = (label, onclick, properties = {}) => h("button", { type: "button", onclick, ...properties }, label);

export const iconButton = (name, title, onclick, properties = {}) =>
  h("button.icon", { type: "button", title, "aria-label": title, onclick, ...properties }, icon(name));

export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

/** `options` is a list of [value, label]. */
export const select = (options, properties = {}) =>
  h("select", properties, options.map(([value, label]) => h("option", { value }, label)));

export const table = (headings, rows) =>
  h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", {}, heading)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell))))));

export const empty = (...text) => h("p.empty", {}, ...text);

export const gradeBadge = ({ grade, accept }) =>
  h(`span.grade.${accept ? "accepted" : "rejected"}`, { title: accept ? "Accepted" : "Rejected" },
    icon(accept ? "accept" : "reject"), grade);

export function toast(message, kind = "info") {
  const toasts = byId("toasts");
  if ([...toasts.children].some((shown) => shown.textContent === message)) return;
  const note = h(`div.toast.${kind}`, { onclick: () => note.remove() }, message);
  toasts.append(note);
  toasts.showPopover();
  setTimeout(() => note.remove(), kind === "error" ? 12000 : 5000);
}
