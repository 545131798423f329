// Learn: its form, and the findings before and after.
import { get } from "../api.js";
import { field, h, select, table } from "../dom.js";
import { changeCards } from "../drawer/examples.js";
import { count, percent } from "../format.js";
import { command, enqueue } from "../session.js";
import { store, watch } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

export const RATES = [
  ["escapes", "Escape"],
  ["falseAlarms", "False alarm"],
  ["wrongClass", "Wrong class"],
];
const EFFORTS = [
  [1, "Normal"],
  [0.25, "Quick: a quarter of the steps"],
  [3, "Thorough: three times the steps"],
];

/** Makes the choice of how long the networks train. */
export const effortChooser = () => select(EFFORTS, { name: "effort" });

/** Says what Learn will go by, and starts it. */
export async function openLearnDialog() {
  const { features, networks } = await get("learn");
  const { data, painting } = store;
  const { total, fresh } = painting.examples;
  const effort = effortChooser();
  const labels = h("input", { type: "checkbox", checked: true });
  const keep = h("input", { type: "checkbox" });
  const sources = [
    total > 0 && `${count(total, "example")}, ${fresh} of them new`,
    "your painting",
    data && `the ${count(data.images, "image")} in ${data.folder}`,
    "what the recipe remembers of its training",
  ];
  openDialog(
    "Learn",
    [
      h(
        "div",
        {},
        "Oksa trains on from:",
        h(
          "ul.sources",
          {},
          sources.filter(Boolean).map((source) => h("li", {}, source)),
        ),
      ),
      networks && field("Effort", effort),
      data?.hasLabels && h("label.check", {}, labels, "Learn from the folder's labels too"),
      networks &&
        features !== "learned" &&
        h("label.check", {}, keep, `Keep the ${features} features, and train no networks`),
      h(
        "p.muted",
        {},
        "Afterwards you see what changed. Undo takes it back, and the line is untouched until you push.",
      ),
    ],
    [mainAction("Learn", { autofocus: true })],
    () => command("learn", { effort: Number(effort.value), keepFeatures: keep.checked, useLabels: labels.checked }),
  );
}

/** Shows the findings before and after the latest Learn, and offers to undo it. */
export async function openComparison() {
  const { images, pieces, total, items, examples, waiting, findings, accepted, nowAccepted, labelled, rates, notes } =
    await get("learn/comparison");
  const results = [
    examples > 0 && ["Examples that act", ...waiting.map((wrong) => `${examples - wrong} of ${examples}`)],
    images > 0 && ["Pieces accepted", ...accepted.map((n) => `${n} of ${pieces}`)],
    ...(rates ? RATES.map(([kind, label]) => [label, ...rates.map((each) => percent(each[kind].share))]) : []),
  ];
  const dialog = openDialog(
    "Before and after",
    [
      h(
        "div.columns.flush",
        {},
        h(
          "div",
          {},
          table(["", "Before", "After"], results.filter(Boolean)),
          rates &&
            h(
              "small.caution",
              {},
              `The rates are of ${count(labelled, "labelled image")} here. If it learned from them, the line's will be worse.`,
            ),
        ),
        findings.length > 0 && table(["Findings", "Before", "After"], findings),
      ),
      nowAccepted > 0 &&
        h("p.advice", {}, `${count(nowAccepted, "piece")} that the recipe rejected would now be accepted.`),
      notes.map((note) => h("small", {}, `Note: ${note}.`)),
      images > 0 && h("h3", {}, `${count(total, "finding")} changed on ${count(images, "image")}`),
      h(
        "div.scroll",
        {},
        changeCards(items, () => dialog.close()),
      ),
    ],
    [mainAction("Keep", { autofocus: true }), h("button", { value: "undo" }, "Undo the learning")],
    (action) => (action === "undo" && store.recipe.justLearned ? enqueue({ type: "undo" }) : undefined),
    null,
  );
}

/** Opens the comparison when a Learn that this page saw running has ended. */
export function followLearning() {
  let from = null; // the revision that is being learned on from
  watch(["job", "recipe"], () => {
    if (store.job) return void (from ??= store.recipe?.revision);
    if (from && store.recipe.justLearned && store.recipe.revision !== from) openComparison();
    from = null;
  });
}
