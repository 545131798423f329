import { button, field, h } from "../dom.js";
import { enqueue } from "../session.js";
import { set, store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

/** Edits a class of the recognition map, or adds one when `edited` is null. */
export function openClassDialog(edited = null) {
  const { classes, palette } = store.painting;
  const unused = palette.find((colour) => classes.every((known) => known.colour !== colour)) ?? palette[1];
  const old = edited ?? { name: "", colour: unused };
  const isSound = edited?.name === classes[0].name;
  const name = h("input", { value: old.name, required: true, maxLength: 64, readOnly: isSound, spellcheck: false });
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
    edited ? "Edit the class" : "Add a class",
    [
      field(
        "Name",
        name,
        isSound
          ? "Suspects that land on a sound node are dismissed."
          : edited && "Grading rules and examples follow the new name, and so do the labels here and in an export.",
      ),
      h(
        "div.field",
        {},
        h("span", {}, "Colour"),
        h("div.swatches", {}, swatches, colour),
        h("small", {}, "These colours stay apart for colour-blind people."),
      ),
    ],
    [mainAction(edited ? "Apply" : "Add"), edited && !isSound && h("button.danger", { value: "remove" }, "Remove")],
    async (action) => {
      const wasChosen = store.chosenClass.recognition === old.name;
      if (action === "remove") await enqueue({ type: "remove class", name: old.name });
      else await enqueue({ type: "set class", old: edited?.name ?? null, name: name.value, colour: colour.value });
      if (action !== "remove" && (wasChosen || !edited))
        set({ chosenClass: { ...store.chosenClass, recognition: name.value.trim() } });
    },
  );
}
