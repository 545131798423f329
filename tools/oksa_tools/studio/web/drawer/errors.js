// Galleries of the errors against the labels. A click shows the error's board and its node.
import { showBoard, showNode } from "../session.js";
import { store } from "../store.js";
import { crop, gallery, pagesOf } from "./gallery.js";

function visit({ board, bbox, nodes, cause }) {
  const map = cause ?? store.map; // a false alarm can be painted away on either map
  showBoard(board, bbox);
  showNode(map, nodes[map] ?? null);
}

/** Makes the tab for one kind of error. */
export const errorTab = (kind, label) => ({
  label,
  badge: () => store.score?.[kind].count,
  shown: () => store.data?.labelled,
  identity: () => [store.score?.version, store.data],
  body: async () =>
    store.score
      ? gallery(
          pagesOf("errors", { kind }),
          (error) => crop(error, store.recipe.stretch, error.caption, () => visit(error)),
          "None.",
        )
      : {},
});
