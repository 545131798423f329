// What lies on the picked nodes, and what can be done with it.
import { address, post } from "../api.js";
import { classesOf, currentPot } from "../classes.js";
import { exportLabels } from "../dialogs/files.js";
import { button, empty, h, select } from "../dom.js";
import { count } from "../format.js";
import { command, enqueue, onShownMap, paint, showBoard } from "../session.js";
import { store } from "../store.js";
import { crop, gallery } from "./gallery.js";

const WEIGHTS = [1, 2, 5, 10, 25];

function actions() {
  const { selection, map, painting, data } = store;
  const { name } = classesOf(map)[currentPot()];
  return [
    button(`Paint as ${name}`, () => paint(selection)),
    data && map === "recognition" && button(`Label as ${name}`, () => command("labels/correct", onShownMap("label", selection, { value: currentPot() })), {
      title: "Give every sample on these nodes this label, in all images of the folder",
    }),
    select(WEIGHTS.map((weight) => [weight, `Weight ×${weight}`]), {
      title: "Nodes with more weight get more room when you retrain",
      value: painting.weights[map][[...selection][0]] ?? 1,
      onchange: ({ target }) => enqueue(onShownMap("weigh", selection, { weight: Number(target.value) })),
    }),
  ];
}

async function body() {
  const { selection, map, data, recipe } = store;
  if (!selection.size) return { element: empty("Pick a node to see its samples at true size, and where they lie on the board.") };
  const title = selection.size === 1 ? `Node ${[...selection]}` : count(selection.size, "node");
  const kept = h("div.gallery", {}, [...selection].slice(0, 12).map((node) =>
    h("img", { src: address(`maps/${map}/loupe`, { node, hash: recipe.maps[map] }), alt: `Thumbnails of node ${node}` })));
  if (!data) return { summary: `${title} · thumbnails from training`, element: kept };
  const { total, images, element } = await gallery(
    (offset) => post("samples", { ...onShownMap("samples", selection), offset }),
    (sample) => crop(sample, recipe.stretch, sample.label, () => showBoard(sample.board, sample.bbox)));
  return total ? { summary: `${title} · ${count(total, "sample")} in ${count(images, "image")}`, element }
    : { summary: `${title} · none in these images; thumbnails from training`, element: kept };
}

export const samplesTab = {
  label: "Samples",
  shown: () => true,
  identity: () => [store.map, store.recipe.maps, [...store.selection], store.data, store.map === "recognition" && store.painting.version],
  actions: () => [
    store.selection.size > 0 && actions(),
    store.painting.correctedImages > 0 && button("Export labels", exportLabels),
  ],
  body,
};
