// The tabs under the map. A tab has a `label`, says whether it is `shown`, and loads its `body` again whenever its
// `identity` changes. It may also have a `badge` and `actions`.
import { Refusal, newest } from "../api.js";
import { button, byId, empty, fill, h } from "../dom.js";
import { set, store, watch } from "../store.js";
import { errorTab } from "./errors.js";
import { changesTab, examplesTab } from "./examples.js";
import { followQueue, piecesTab, reviewTab } from "./line.js";
import { operatorsTab } from "./operators.js";
import { samplesTab } from "./samples.js";

const TABS = {
  samples: samplesTab,
  examples: examplesTab,
  changes: changesTab,
  escapes: errorTab("escapes", "Escapes"),
  falseAlarms: errorTab("falseAlarms", "False alarms"),
  wrongClass: errorTab("wrongClass", "Wrong class"),
  pieces: piecesTab,
  review: reviewTab,
  operators: operatorsTab,
};

function mountSplitter() {
  const splitter = byId("splitter");
  splitter.onpointerdown = ({ pointerId }) => splitter.setPointerCapture(pointerId);
  splitter.onpointermove = ({ pointerId, clientY }) => {
    if (splitter.hasPointerCapture(pointerId))
      byId("workspace").style.setProperty("--drawer", `${byId("drawer").getBoundingClientRect().bottom - clientY}px`);
  };
}

/** Builds the tabs, and keeps the open one up to date. */
export function mountDrawer() {
  mountSplitter();
  followQueue();
  const tabs = h("div.tabs", { role: "tablist" });
  const summary = h("span.grow.muted.name.summary");
  const actions = h("div.row");
  fill(byId("drawer-bar"), tabs, summary, actions);

  const load = newest(
    async (tab) => {
      try {
        return await tab.body();
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return { element: empty(error.message) };
      }
    },
    (body) => {
      fill(summary, body.summary);
      fill(byId("drawer-body"), body.element);
    },
  );

  watch(["tab", "data", "score", "mode", "painting", "effects"], () => {
    if (!TABS[store.tab].shown()) return set({ tab: store.mode === "teach" ? "examples" : "samples" });
    fill(
      tabs,
      Object.entries(TABS).map(
        ([tab, { label, badge, shown }]) =>
          shown() &&
          button([label, badge?.() >= 0 && h("span.badge", {}, badge())], () => set({ tab }), {
            role: "tab",
            ariaSelected: tab === store.tab,
          }),
      ),
    );
  });
  watch(["tab", "map", "selection", "chosenClass", "listedClass", "painting", "data"], () =>
    fill(actions, TABS[store.tab].actions?.()),
  );

  let loaded, loadedTab;
  const ofOneTab = ["listedClass", "effects", "search", "queue", "queueProblem"];
  watch(
    ["tab", "map", "selection", "painting", "data", "score", "line", "verdictReloads", "operator", ...ofOneTab],
    () => {
      const identity = JSON.stringify([store.tab, TABS[store.tab].identity()]);
      if (store.tab !== loadedTab) {
        fill(summary);
        fill(byId("drawer-body"), empty("Loading…")); // a slow station must not leave the last tab's content here
      }
      if (identity !== loaded) load(TABS[store.tab]);
      [loaded, loadedTab] = [identity, store.tab];
    },
  );
}
