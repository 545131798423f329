// What lies on the picked nodes, and what can be done with it.
import { address, post } from "../api.js";
import { currentClass } from "../classes.js";
import { button, h, select } from "../dom.js";
import { count } from "../format.js";
import { command, enqueue, focusMap, onShownMap, paint, showBoard } from "../session.js";
import { store } from "../store.js";
import { exampleCard } from "./examples.js";
import { crop, gallery } from "./gallery.js";

const WEIGHTS = [1, 2, 5, 10, 25];
const LOOK_CLOSER = [
  "Look closer",
  "Pick a node, with the arrow tool or the right button, or click a spot on the board. The node's samples appear here, at true size.",
];
const GUIDES = {
  detection: [
    [
      "Mark what is not sound",
      "Each picture stands for all blocks that look like its middle. When in doubt, paint it suspect.",
    ],
    LOOK_CLOSER,
    ["Then name the defects", "The recognition map sorts whatever this one finds."],
  ],
  recognition: [
    ["Name the defects", "Add a class for each kind, and draw around its nodes with the lasso."],
    ["Dismiss false alarms", "Paint a node sound only if all its samples are good: nothing on it is reported."],
    LOOK_CLOSER,
  ],
};

function actions() {
  const { selection, map, painting, data } = store;
  const name = currentClass()?.name;
  return [
    name && button(`Paint as ${name}`, () => paint(selection)),
    name &&
      data &&
      map === "recognition" &&
      button(`Label as ${name}`, () => command("labels/correct", onShownMap("label", selection, { name })), {
        title: "Give every sample on these nodes this label, in all images of the folder",
      }),
    select(
      WEIGHTS.map((weight) => [weight, `Weight ×${weight}`]),
      {
        title: "Nodes with more weight get more room when you retrain",
        value: painting.weights[map][[...selection][0]] ?? 1,
        onchange: ({ target }) => enqueue(onShownMap("weigh", selection, { weight: Number(target.value) })),
      },
    ),
  ];
}

async function body() {
  const { selection, map, data, recipe } = store;
  if (!selection.size)
    return {
      element: h(
        "ol.steps.across",
        {},
        GUIDES[map].map(([title, text]) => h("li", {}, h("strong", {}, title), h("p", {}, text))),
      ),
    };
  const title = selection.size === 1 ? `Node ${[...selection]}` : count(selection.size, "node");
  const kept = h(
    "div.gallery",
    {},
    [...selection].slice(0, 12).map((node) =>
      h("img", {
        src: address(`maps/${map}/loupe`, { node, hash: recipe.maps[map] }),
        alt: `Thumbnails of node ${node}`,
      }),
    ),
  );
  const shown = await post("examples", { map, nodes: [...selection] });
  kept.prepend(...shown.items.map(exampleCard));
  if (!data) return { summary: `${title} · thumbnails from training`, element: kept };
  const { total, images, element } = await gallery(
    (offset) => post("samples", { ...onShownMap("samples", selection), offset }),
    (sample) =>
      crop(sample, recipe.stretch, sample.label, () => {
        showBoard(sample.board, sample.bbox);
        focusMap();
      }),
  );
  if (!total) return { summary: `${title} · none in these images; thumbnails from training`, element: kept };
  element.prepend(...shown.items.map(exampleCard));
  const samples = count(total, "sample");
  return { summary: selection.size === 1 ? `${title} · ${samples} in ${count(images, "image")}` : samples, element };
}

export const samplesTab = {
  label: "Samples",
  shown: () => store.mode === "maps",
  identity: () => [
    store.map,
    store.recipe.maps,
    [...store.selection],
    store.data,
    store.painting.examples.hash,
    store.map === "recognition" && store.painting.version,
  ],
  actions: () => store.selection.size > 0 && actions(),
  body,
};
