// The first page of a new recipe: from a folder of images to two maps.
import { form, mainAction } from "../dialogs/dialog.js";
import { folderChooser } from "../dialogs/folders.js";
import { effortChooser } from "../dialogs/learn.js";
import { scaleFields } from "../dialogs/scale.js";
import { button, byId, field, fill, h, select } from "../dom.js";
import { dateAndTime } from "../format.js";
import { command } from "../session.js";

const MAP_SIZES = ["12 × 8", "18 × 12", "22 × 18", "30 × 20", "45 × 30"];
const STEPS = [
  ["Train", "Oksa finds what stands out in your images. No labels are needed."],
  ["Show", "Click a defect and name it, or answer Oksa's questions. Each example acts at once."],
  ["Push", "Send what it has learned to the running line. It applies from the next piece."],
];

const offer = ({ path, name, time, ofTheseImages, unsaved }) =>
  button(
    [
      h(
        "span.grow",
        {},
        h("strong.name", {}, name),
        h("small.name", {}, ofTheseImages && "Of these images · ", dateAndTime(time)),
      ),
      unsaved && h("span.tag", {}, "Unsaved work"),
    ],
    () => command("open", { path }),
    { title: path, className: ofTheseImages ? "suggested" : "" },
  );

/** Builds the form that trains a new recipe. */
export function mountStart({ features, path: recipePath, useLabels, earlier }) {
  const { path, element: chooser } = folderChooser();
  const kind = select([["", "automatic"], ...features.map((name) => [name, name])], { name: "features" });
  const size = select([["", "automatic"], ...MAP_SIZES.map((name) => [name, name])], { name: "map" });
  const block = h("input", { type: "number", min: 8, max: 64, placeholder: "automatic", name: "block" });
  const effort = effortChooser();
  const scale = scaleFields({ placeholder: "not known" });
  const labels = h("input", { type: "checkbox", checked: true, name: "labels" });

  fill(
    byId("start"),
    h(
      "div.welcome",
      {},
      h(
        "div",
        {},
        h("h1", {}, "Teach the line by showing it"),
        h(
          "ol.steps",
          { hidden: earlier.length > 2 },
          STEPS.map(([title, text]) => h("li", {}, h("strong", {}, title), h("p", {}, text))),
        ),
        earlier.length > 0 && h("div.earlier", {}, h("h3", {}, "Go on with earlier work"), earlier.map(offer)),
      ),
      h(
        "div.panel",
        {},
        h("h2", {}, "New recipe"),
        recipePath && h("small", {}, `${recipePath} does not exist yet. Training makes it.`),
        form(
          [
            chooser,
            scale.element,
            h(
              "details",
              {},
              h("summary", {}, "More options"),
              h("div.pair", {}, field("Features", kind), field("Detection map", size), field("Block, px", block)),
              field("Effort", effort),
              useLabels && h("label.check", {}, labels, "Learn from labels, if the folder has them"),
            ),
          ],
          mainAction("Train"),
          () =>
            command("train", {
              path: path.value,
              features: kind.value || null,
              mapSize: size.value ? size.value.split(" × ").map(Number) : null,
              block: block.valueAsNumber || null,
              ...scale.read(),
              effort: Number(effort.value),
              useLabels: labels.checked,
            }),
        ),
      ),
    ),
  );
}
