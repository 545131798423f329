// Galleries of the errors against the labels. A click shows the error's board and its node, and Mend teaches it.
import { button, h } from "../dom.js";
import { showBoard, showNode } from "../session.js";
import { store } from "../store.js";
import { showThings, visitThing } from "../teach/actions.js";
import { crop, gallery, pagesOf } from "./gallery.js";

function visit({ board, bbox, nodes, cause, mend }) {
  if (store.mode === "teach") return visitThing({ board, ...mend }, { polygons: mend.polygons, guess: mend.name });
  const map = cause ?? store.map; // a false alarm can be painted away on either map
  showBoard(board, bbox);
  showNode(map, nodes[map] ?? null);
}

const card = (error) =>
  h(
    "div.tile.mendable",
    {},
    crop(error, store.recipe.stretch, error.caption, () => visit(error)),
    button("Mend", () => showThings([{ board: error.board, ...error.mend }]), {
      className: "mend",
      title: `Show it as ${error.mend.name}, as the labels say`,
    }),
  );

/** Makes the tab for one kind of error. */
export const errorTab = (kind, label) => ({
  label,
  badge: () => store.score?.[kind].count,
  shown: () => store.data?.labelled,
  identity: () => [store.score?.version, store.data],
  body: async () => (store.score ? gallery(pagesOf("errors", { kind }), card, "None.") : {}),
});
