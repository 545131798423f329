import { button, field, h } from "../dom.js";
import { enqueue } from "../session.js";
import { set, store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

/** Edits a class of the recognition map, or adds one when `index` is null. */
export function openClassDialog(index = null) {
  const { classes, palette } = store.painting;
  const unused = palette.find((colour) => classes.every((known) => known.colour !== colour)) ?? palette[1];
  const old = classes[index] ?? { name: "", colour: unused };
  const name = h("input", { value: old.name, required: true, maxLength: 64, readOnly: index === 0, spellcheck: false });
  const colour = h("input", { type: "color", value: old.colour, title: "Any other colour", oninput: mark });
  const swatches = palette.map((value) =>
    button(null, () => choose(value), { className: "swatch", value, "--colour": value, title: value }),
  );
  function choose(value) {
    colour.value = value;
    mark();
  }
  function mark() {
    for (const swatch of swatches) swatch.ariaPressed = swatch.value === colour.value;
  }
  mark();

  openDialog(
    index === null ? "Add a class" : "Edit the class",
    [
      field(
        "Name",
        name,
        index === 0
          ? "Suspects that land on a sound node are dismissed."
          : index && "Grading rules follow the new name.",
      ),
      h(
        "div.field",
        {},
        h("span", {}, "Colour"),
        h("div.swatches", {}, swatches, colour),
        h("small", {}, "These colours stay apart for colour-blind people."),
      ),
    ],
    [mainAction(index === null ? "Add" : "Apply"), index > 0 && h("button.danger", { value: "remove" }, "Remove")],
    async (action) => {
      await enqueue(
        action === "remove"
          ? { type: "remove class", index }
          : { type: "set class", index, name: name.value, colour: colour.value },
      );
      if (index === null)
        set({ chosenClass: { ...store.chosenClass, recognition: store.painting.classes.length - 1 } });
    },
  );
}
