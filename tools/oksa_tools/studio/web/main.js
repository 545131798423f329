import { Refusal, Silence, get } from "./api.js";
import { mountOverrule } from "./board/overrule.js";
import { mountBoardPanel } from "./board/panel.js";
import { mountBoard } from "./board/view.js";
import { followLearning } from "./dialogs/learn.js";
import { byId, toast } from "./dom.js";
import { mountDrawer } from "./drawer/drawer.js";
import { followLine } from "./drawer/line.js";
import { mountToolbar } from "./map/toolbar.js";
import { mountMap } from "./map/view.js";
import { mountHeader } from "./panels/header.js";
import { mountJob } from "./panels/job.js";
import { mountSidebar } from "./panels/sidebar.js";
import { mountStart } from "./panels/start.js";
import { mountPieceBar } from "./pieces/bar.js";
import { connect } from "./session.js";
import { listenForShortcuts } from "./shortcuts.js";
import { remember, set, store, watch } from "./store.js";
import { mountTeachPanel } from "./teach/panel.js";

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  if (event.reason instanceof Silence) set({ ended: true });
  else toast(event.reason.message, "error");
});

function mountWorkspace() {
  const { chosenClass, painting } = store;
  set({
    chosenClass: {
      ...chosenClass,
      recognition: chosenClass.recognition ?? painting.classes.at(Math.min(1, painting.classes.length - 1)).name,
    },
  });
  const map = mountMap();
  mountToolbar(map);
  mountSidebar();
  const board = mountBoard();
  mountBoardPanel(board);
  mountTeachPanel();
  mountPieceBar();
  mountOverrule();
  mountDrawer();
  followLearning();
  listenForShortcuts(map, board);
}

for (const key of ["map", "tool", "brushSize", "chosenClass", "split", "layers", "piece", "boardKey"]) remember(key);
// The address holds the mode, so that a reload keeps it.
set({ mode: location.hash === "#maps" ? "maps" : "teach" });
watch(["mode"], () => {
  byId("workspace").dataset.mode = store.mode;
  history.replaceState(null, "", `#${store.mode}`);
});
await connect();
mountHeader();
mountJob();
if (!store.recipe) mountStart(await get("training"));
if (store.station) followLine();
watch(["ended"], () => (byId("ended").hidden = !store.ended));
watch(["recipe"], () => {
  byId("start").hidden = Boolean(store.recipe);
  if (!store.recipe || !byId("workspace").hidden) return;
  byId("workspace").hidden = false;
  mountWorkspace();
});
