import { openPushDialog } from "../dialogs/changes.js";
import { exportLabels, save, saveAs } from "../dialogs/files.js";
import { openLearnDialog } from "../dialogs/learn.js";
import { openRetrainDialog } from "../dialogs/retrain.js";
import { openScaleDialog } from "../dialogs/scale.js";
import { openStationDialog } from "../dialogs/station.js";
import { button, byId, fill, h, iconButton } from "../dom.js";
import { count, shortRevision } from "../format.js";
import { icon } from "../icons.js";
import { openRulesEditor } from "../rules/editor.js";
import { openShortcuts } from "../shortcuts.js";
import { set, store, watch } from "../store.js";

/** Builds the header: the recipe's name, the station's health and the main actions. */
export function mountHeader() {
  const title = h("div.row.title");
  const station = button(null, openStationDialog, { className: "station" });
  const saveButton = button("Save", save, { title: "Save (Ctrl+S)" });
  const retrain = button("Retrain", openRetrainDialog, { title: "Build the maps anew" });
  const learn = button("Learn", openLearnDialog, { title: "Train on from the examples, the painting and the images" });
  const modes = Object.entries({ teach: "Teach", maps: "Maps" }).map(([mode, label]) =>
    button(label, () => set({ mode }), { value: mode, title: "Switch with X" }),
  );
  const modeSwitch = h("div.segments", {}, modes);
  const push = button([icon("push"), "Push"], openPushDialog, { className: "primary" });
  const actions = h(
    "div.row.main-actions",
    {},
    station,
    button("Rules", openRulesEditor),
    retrain,
    learn,
    saveButton,
    push,
    iconButton("help", "Shortcuts (?)", openShortcuts),
  );
  fill(
    byId("header"),
    h("img", { src: "logo.svg", alt: "" }),
    h("span.brand", {}, "Oksa ", h("span.muted", {}, "studio")),
    modeSwitch,
    title,
    actions,
  );

  watch(["mode"], () => {
    for (const choice of modes) choice.ariaPressed = choice.value === store.mode;
    retrain.hidden = store.mode !== "maps";
  });
  watch(["recipe", "data"], () => {
    const { recipe, data } = store;
    actions.hidden = modeSwitch.hidden = !recipe;
    station.hidden = push.hidden = !store.station;
    saveButton.classList.toggle("primary", !store.station && Boolean(recipe?.unsaved));
    document.title = recipe ? `${recipe.name} – Oksa studio` : "Oksa studio";
    fill(
      title,
      recipe && [
        button(recipe.name, saveAs, { className: "plain name", title: "Save as" }),
        h("code.revision", { title: "Revision" }, shortRevision(recipe.revision)),
        button(recipe.pixelSize ? `${recipe.pixelSize.join(" × ")} mm/px` : "No scale", openScaleDialog, {
          className: "plain muted",
          title: "Scale of the images",
        }),
        recipe.unsaved && h("span.tag", {}, "Unsaved"),
        data?.unexported > 0 &&
          button("Labels not exported", exportLabels, { className: "tag", title: "Export the corrected labels" }),
      ],
    );
  });
  watch(["line", "recipe", "ended"], () => {
    const { recipe, ended } = store;
    const line = ended ? null : store.line;
    const problems = line?.unreachable ? [line.unreachable] : (line?.problems.map(({ text }) => text) ?? []);
    const running =
      line?.runs === recipe?.revision ? "runs this painting" : `runs ${shortRevision(line?.revision ?? "")}`;
    fill(
      station,
      h(`span.dot${!line ? "" : problems.length ? ".bad" : ".good"}`),
      h("strong", {}, line?.name ?? store.station),
      line && h("span.muted", {}, line.unreachable ? "no answer" : running),
      line?.sorted >= 0 && h("span.muted.wide", {}, count(line.sorted, "piece")),
      line?.problems.length > 0 && h("span.tag.bad", {}, count(problems.length, "problem")),
      line?.news?.length > 0 && h("span.tag", {}, "Changed"),
    );
    station.title = problems.join("\n") || "Health, history and rollback";
  });
}
