import { openHistory, openPushDialog } from "../dialogs/push.js";
import { save, saveAs } from "../dialogs/files.js";
import { openRetrainDialog } from "../dialogs/retrain.js";
import { openScaleDialog } from "../dialogs/scale.js";
import { button, byId, fill, h, iconButton } from "../dom.js";
import { count, shortRevision } from "../format.js";
import { icon } from "../icons.js";
import { openShortcuts } from "../shortcuts.js";
import { store, watch } from "../store.js";

/** Builds the header: the recipe's name, the station's health and the main actions. */
export function mountHeader() {
  const title = h("div.row.grow");
  const station = button(null, openHistory, { className: "station", title: "History and rollback" });
  const saveButton = button("Save", save, { title: "Save (Ctrl+S)" });
  const push = button([icon("push"), "Push"], openPushDialog, { className: "primary" });
  const actions = h(
    "div.row",
    {},
    station,
    button("Retrain", openRetrainDialog),
    saveButton,
    push,
    iconButton("help", "Shortcuts (?)", openShortcuts),
  );
  fill(
    byId("header"),
    h("img", { src: "logo.svg", alt: "" }),
    h("span.brand", {}, "Oksa ", h("span.muted", {}, "studio")),
    title,
    actions,
  );

  watch(["recipe"], () => {
    const { recipe } = store;
    actions.hidden = !recipe;
    station.hidden = push.hidden = !store.station;
    saveButton.classList.toggle("primary", !store.station && Boolean(recipe?.unsaved));
    document.title = recipe ? `${recipe.name} – Oksa studio` : "Oksa studio";
    fill(
      title,
      recipe && [
        h("span.divider"),
        button(recipe.name, saveAs, { className: "plain name", title: "Save as" }),
        h("code.revision", { title: "Revision" }, shortRevision(recipe.revision)),
        recipe.pixelSize &&
          button(`${recipe.pixelSize.join(" × ")} mm/px`, openScaleDialog, {
            className: "plain muted revision",
            title: "Scale of the images",
          }),
        recipe.unsaved && h("span.tag", {}, "Unsaved"),
      ],
    );
  });
  watch(["line", "recipe"], () => {
    const { line, recipe } = store;
    const health = !line ? "" : line.problem ? ".bad" : ".good";
    const running =
      line?.runs === recipe?.revision ? "runs this painting" : `runs ${shortRevision(line?.revision ?? "")}`;
    fill(
      station,
      h(`span.dot${health}`),
      h("strong", {}, line?.name ?? store.station),
      line && h("span.muted", {}, line.revision ? `${running} · ${count(line.sorted, "piece")}` : "no answer"),
    );
    station.title = line?.problem ?? "History and rollback";
  });
}
