// The recipe's examples, and the findings that the latest of them changed.
import { post } from "../api.js";
import { exportExamples } from "../dialogs/files.js";
import { button, h, iconButton, select, toast } from "../dom.js";
import { count } from "../format.js";
import { set, store } from "../store.js";
import { forget, moreLike, visitThing } from "../teach/actions.js";
import { crop, gallery } from "./gallery.js";

const MOST_KEPT = 500; // cards

/** Makes an example's picture, with buttons for its look-alikes and for removing it. */
export function exampleCard(example) {
  const { key, name, image, waits, learned, origin } = example;
  const open = () => (origin ? visitThing(origin) : toast(`Its image, ${image}, is not among the open ones.`));
  const state = waits ? (learned ? "Still wrong after Learn" : "Waits for Learn") : learned ? "Learned" : "Acts now";
  return h(
    "div.tile.example",
    { title: `${state}. From ${image}` },
    crop(example, store.recipe.stretch, name, open),
    iconButton("alike", "More like this", () => moreLike(key)),
    iconButton("reject", "Remove the example", () => forget([key])),
    waits && h("small.caution", {}, learned ? "still wrong" : "waits"),
  );
}

const cards = new Map(); // by what they show. An answer then fetches one picture, and not all of them again.

function keptCard(example) {
  const identity = JSON.stringify(example);
  if (cards.size > MOST_KEPT) cards.clear();
  if (!cards.has(identity)) cards.set(identity, exampleCard(example));
  return cards.get(identity);
}

/** Returns the class whose examples are listed, or null for all. */
const listedClass = () => store.painting.examples.ofClass.find(([name]) => name === store.listedClass)?.[0] ?? null;

function actions() {
  const { total, ofClass } = store.painting.examples;
  const name = listedClass();
  const removeAll = async () => forget((await post("examples", { name })).keys);
  return (
    total > 0 && [
      select([["", "All classes"], ...ofClass.map(([each, n]) => [each, `${each} (${n})`])], {
        "aria-label": "Class of the examples",
        value: name ?? "",
        onchange: ({ target }) => set({ listedClass: target.value }),
      }),
      name && button("Remove these", removeAll, { className: "danger" }),
      button("Export", exportExamples, { title: "Export the examples as COCO" }),
    ]
  );
}

export const examplesTab = {
  label: "Examples",
  badge: () => store.painting.examples.total || undefined,
  shown: () => store.mode === "teach" || store.painting.examples.total > 0,
  identity: () => [store.painting.examples.hash, listedClass(), store.search?.images, store.data?.prefix],
  actions,
  async body() {
    const { complete } = store.painting.examples;
    const { element } = await gallery(
      (offset) => post("examples", { offset, name: listedClass() }),
      keptCard,
      "No examples yet. What you show and answer is kept here, in the recipe.",
    );
    return { element, summary: complete > 0 && count(complete, "complete image") };
  },
};

/** Makes the pictures of findings that have changed. */
export const changeCards = (items, onVisit) =>
  h(
    "div.gallery.changes",
    {},
    items.map((item) =>
      crop(item, store.recipe.stretch, [item.was, h("br"), `→ ${item.now}`], () => {
        onVisit?.();
        visitThing(item);
      }),
    ),
  );

let changes = { items: [], total: 0 }; // They stay listed while the user mends one of them.

export const changesTab = {
  label: "Changed",
  badge: () => (store.effects ?? changes).total,
  shown: () => store.effects?.total > 0 || store.tab === "changes",
  identity() {
    changes = store.effects?.total ? store.effects : changes;
    return changes.items;
  },
  body: () => ({ summary: "By the last example that changed others", element: changeCards(changes.items) }),
};
