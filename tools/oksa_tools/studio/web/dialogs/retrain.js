import { h } from "../dom.js";
import { count } from "../format.js";
import { command } from "../session.js";
import { store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";
import { openDataDialog } from "./folders.js";

/** Retrains from this map on, or first asks for images if none are open. */
export const retrain = (map, takeInUnknown = false) =>
  store.data ? command("retrain", { map, takeInUnknown }) : openDataDialog();

/** Asks which maps to retrain. */
export function openRetrainDialog() {
  if (!store.data) return openDataDialog();
  const choice = (map, title, text) => {
    const weighted = Object.keys(store.painting.weights[map]).length;
    return h(
      "label.choice",
      {},
      h("input", { type: "radio", name: "map", value: map, checked: map === store.map }),
      h(
        "span",
        {},
        h("strong", {}, title),
        h("small", {}, text, weighted > 0 && ` You gave ${count(weighted, "node")} more weight.`),
      ),
    );
  };
  const unknown = h("input", { type: "checkbox" });
  const dialog = openDialog(
    "Retrain",
    [
      choice("detection", "Both maps", "Sorts the looks in these images anew."),
      choice("recognition", "The recognition map", "Sorts the suspects that today's detection boundary finds."),
      h(
        "label.choice.plain",
        {},
        unknown,
        h(
          "span",
          {},
          "Take unknown looks onto the recognition map",
          h("small", {}, "They become the class new_look, for you to paint. Otherwise they stay unknown."),
        ),
      ),
      h(
        "p.muted",
        {},
        `Uses the ${count(store.data.images, "image")} in ${store.data.folder}. Your painted classes are carried over, and Undo brings the old maps back.`,
      ),
    ],
    [mainAction("Retrain")],
    () => retrain(dialog.querySelector("[name=map]:checked").value, unknown.checked),
  );
}
