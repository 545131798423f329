// The dialog that says what one limit measures.
import { mainAction, openDialog } from "../dialogs/dialog.js";
import { field, h, select } from "../dom.js";
import { enqueue } from "../session.js";

const SIZES = {
  over_mm: ["Only defects over, mm", (measure) => !measure.startsWith("piece")],
  window_mm: ["In the worst stretch of, mm", (measure) => /^(count|sum)/.test(measure)],
  within_mm: ["Within, mm", (measure) => measure === "cluster"],
};

function checkboxes(legend, choices, chosen = []) {
  const all = [...new Set([...choices, ...chosen])];
  const boxes = all.map((choice) => h("input", { type: "checkbox", checked: chosen.includes(choice) }));
  const labels = boxes.map((box, index) => h("label.check", {}, box, all[index]));
  return {
    element: h("fieldset", {}, h("legend", {}, legend), labels),
    read: () => all.filter((_, index) => boxes[index].checked),
  };
}

/** Opens the dialog for a row of the `rules`, or without a row for a new limit. Keys that it does not show are kept. */
export function openLimitDialog({ choices, grades }, row) {
  const limit = row?.definition ?? { measure: "largest_size" };
  const title = h("input", { value: limit.name ?? "", maxLength: 120 });
  const measure = select(choices.measures.map((each) => [each, each.replace("sum_", "summed ").replace("_", " ")]));
  const classes = checkboxes("Classes (none means every class)", choices.classes, limit.classes);
  const faces = checkboxes("Faces (none means every face)", choices.faces, limit.faces);
  const sizes = Object.entries(SIZES).map(([key, [label, applies]]) => {
    const input = h("input", { value: limit[key] ?? "" });
    return { key, input, applies, element: field(label, input) };
  });
  const cells = row ? [] : grades.slice(0, -1).map(({ grade }) => [grade, h("input", { required: true })]);
  const bound = h("span");
  const ofPiece = () => measure.value.startsWith("piece");
  measure.value = limit.measure;
  measure.onchange = () => {
    classes.element.hidden = faces.element.hidden = ofPiece();
    for (const { element, applies } of sizes) element.hidden = !applies(measure.value);
    bound.textContent = `${ofPiece() ? "At least" : "At most"}: a number, a share such as 10% of width, or any`;
  };
  measure.onchange();

  const submit = (action) =>
    enqueue(
      action === "remove"
        ? { type: "remove limit", row: row.key }
        : {
            type: "set limit",
            row: row?.key ?? null,
            title: title.value,
            measure: measure.value,
            classes: ofPiece() ? [] : classes.read(),
            faces: ofPiece() ? [] : faces.read(),
            sizes: Object.fromEntries(sizes.map(({ key, input, element }) => [key, element.hidden ? "" : input.value])),
            cells: Object.fromEntries(cells.map(([grade, input]) => [grade, input.value])),
          },
    );
  openDialog(
    row ? "Limit" : "New limit",
    [
      h("div.pair", {}, field("Name", title), field("Measure", measure)),
      classes.element,
      faces.element,
      h(
        "div.pair",
        {},
        sizes.map(({ element }) => element),
      ),
      !row &&
        h(
          "div.field",
          {},
          bound,
          h(
            "div.pair",
            {},
            cells.map(([grade, input]) => field(grade, input)),
          ),
        ),
    ],
    [mainAction(row ? "Apply" : "Add"), row && h("button.danger", { value: "remove" }, "Remove")],
    submit,
  ).classList.add("limit");
}
