import { field, h } from "../dom.js";
import { enqueue } from "../session.js";
import { store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

/** Makes the two fields of a pixel size. `read` gives {across, along} in mm, with null for an empty field. */
export function scaleFields(properties) {
  const inputs = ["across", "along"].map((name, axis) =>
    h("input", {
      type: "number",
      min: 0.001,
      max: 1000,
      step: "any",
      name,
      value: store.recipe?.pixelSize?.[axis] ?? "",
      ...properties,
    }),
  );
  return {
    element: h(
      "div.pair",
      {},
      inputs.map((input) => field(`mm per pixel ${input.name} the belt`, input)),
    ),
    read: () => Object.fromEntries(inputs.map(({ name, value }) => [name, value ? Number(value) : null])),
  };
}

/** Asks for the recipe's pixel size. */
export function openScaleDialog() {
  const { element, read } = scaleFields({ required: true });
  const note = h("p.muted", {}, "Grading rules are in mm. A station whose camera states its own pixel size uses that.");
  openDialog("Scale of the images", [element, note], [mainAction("Apply")], () =>
    enqueue({ type: "set scale", ...read() }),
  );
}
