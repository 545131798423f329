// More like this: a grid of an example's look-alikes, to confirm or deny.
import { Refusal, newest, post } from "../api.js";
import { colourOf } from "../classes.js";
import { button, empty, fill, h, iconButton, select } from "../dom.js";
import { crop } from "../drawer/gallery.js";
import { set, store, watch } from "../store.js";
import { passed, showThings, visit } from "./actions.js";

const DENIED = ""; // the answer for a look-alike that is something else, though nobody has said what
let page = { items: [] }; // each item has an `answer`: a class, DENIED, or undefined
let pointedAt = null;
let sending = false;
const [heading, grid, footer] = [h("div"), h("div.alike"), h("div.row")];

const named = () => page.items.filter(({ answer }) => answer);

function answer(item, name) {
  item.answer = name;
  const { element, caption, choice } = item;
  element.dataset.answer = name === undefined ? "none" : name === page.name ? "confirmed" : "denied";
  element.style.setProperty("--colour", name ? colourOf(name) : "var(--muted)");
  const denied = element.dataset.answer === "denied";
  caption.textContent = name === undefined ? `now ${item.now}` : `✓ ${name}`;
  [caption.hidden, choice.hidden, choice.value] = [denied, !denied, name ?? DENIED];
  drawFooter();
}

/** Gives a class to the look-alike under the pointer. */
export const namePointedAt = (name) => pointedAt && name && answer(pointedAt, name);

function tile(item) {
  const toggle = (name) => answer(item, item.answer === name ? undefined : name);
  const others = store.painting.classes.filter(({ name }) => name !== page.name).map(({ name }) => [name, name]);
  item.caption = h("small.name");
  item.choice = select([[DENIED, "something else"], ...others], {
    "aria-label": "What it is instead",
    onchange: () => answer(item, item.choice.value),
  });
  const picture = crop(item, store.recipe.stretch, null, () => toggle(page.name));
  picture.ariaLabel = `It is ${page.name} too`;
  item.element = h(
    "div.tile",
    { onpointerenter: () => (pointedAt = item), onpointerleave: () => (pointedAt = null) },
    picture,
    iconButton("fit", "See it on its board", () => visit(item.board, item.bbox)),
    iconButton("reject", `It is not ${page.name}`, () => toggle(item.otherwise ?? DENIED)),
    item.caption,
    item.choice,
  );
  answer(item, undefined);
  return item.element;
}

function drawFooter() {
  const open = page.items.filter((item) => item.answer === undefined);
  const teach = named().length ? `Teach ${named().length}` : "Show others";
  fill(
    footer,
    page.items.length > 0 && [
      button("Confirm the rest", () => open.forEach((item) => answer(item, page.name)), { disabled: !open.length }),
      h("span.grow"),
      button([teach, h("kbd", {}, "Enter")], teachAnswers, {
        className: named().length ? "primary" : "",
        "aria-label": teach,
      }),
    ],
  );
}

/** Makes examples of the answers, and goes on to other look-alikes. */
export async function teachAnswers() {
  if (sending || !page.items.length) return;
  const things = named().map((item) => ({ ...item, name: item.answer }));
  const left = page.items.filter((item) => !item.answer);
  sending = grid.ariaBusy = true;
  try {
    if (things.length) await showThings(things);
    skipped.push(...left.map(({ place }) => place));
    await load();
  } finally {
    sending = grid.ariaBusy = false;
  }
}

let skipped = []; // the places that were offered for this example, and got no class

const load = newest(
  async () => {
    try {
      return await post("teach/alike", { key: store.likeKey, passed: [...passed, ...skipped] });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { items: [], problem: error.message };
    }
  },
  (loaded) => {
    [page, pointedAt] = [loaded, null];
    fill(
      heading,
      page.name && h("h2", {}, `Which of these are ${page.name} too?`),
      page.name && h("small", {}, "Click to confirm, or ✕ to deny. Those that you leave teach nothing."),
    );
    fill(grid, page.items.length ? page.items.map(tile) : empty(page.problem ?? "No more look-alikes."));
    grid.scrollTop = 0;
    drawFooter();
  },
);

/** Builds the grid. It is filled again when more images have been searched, unless it has answers. */
export function alikeCard() {
  watch(["likeKey", "lesson"], () => {
    if (store.lesson !== "alike") return set({ likeKey: null });
    [page, skipped] = [{ items: [] }, []];
    for (const part of [heading, footer]) fill(part);
    fill(grid, empty("Looking…"));
    load();
  });
  let searched;
  watch(["search"], () => {
    const untouched = page.items.every((item) => item.answer === undefined) && !pointedAt && !sending;
    if (store.lesson === "alike" && store.search?.images !== searched && untouched) load();
    searched = store.search?.images;
  });
  return h("div.look-alikes", {}, heading, grid, footer);
}
