// The rules as a standard prints them: a row for each limit and price, and a column for each grade.
import { button, field, fill, gradeBadge, h } from "../dom.js";
import { icon } from "../icons.js";
import { openLimitDialog } from "./limit.js";

const CUT_FIELDS = {
  lengths_mm: "Stock lengths, mm",
  max_parts: "Parts at most",
  kerf_mm: "Kerf, mm",
  end_trim_mm: "End trim, mm",
};

/**
 * Makes the table. `apply(edit, inputs)` sends what was typed into those inputs.
 * Returns its `element`, and `show` to fill it with rules.
 */
export function rulesTable(apply) {
  const element = h("div.rules-table");
  const inputs = new Map(); // by place; they outlive a redraw, so that typing goes on undisturbed
  let rules, layout;

  function input(place, value, properties) {
    const made = inputs.get(place) ?? inputs.set(place, h("input", { spellcheck: false, ...properties })).get(place);
    const typing = made === document.activeElement && made.value !== made.defaultValue;
    made.defaultValue = value ?? "";
    if (!typing && !made.ariaInvalid) made.value = made.defaultValue;
    return made;
  }

  const cell = (place, label, value, edit) =>
    input(JSON.stringify(place), value, {
      "aria-label": label,
      placeholder: "–",
      onchange: ({ target }) => apply({ ...edit, text: target.value }, [target]),
    });
  const row = (heading, cells) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, heading),
      rules.grades.map((_, n) => h("td", {}, cells[n])),
    );

  function limitRow(limit) {
    const { key, definition, words, bound, unit, cells } = limit;
    const name = definition.name ?? words;
    const details = [definition.name && words, bound === "min" ? "at least" : "at most"].filter(Boolean).join(", ");
    const open = () => openLimitDialog(rules, limit);
    return [
      button([h("span", {}, name), h("small", {}, unit ? `${details}, ${unit}` : details)], open, {
        className: "plain",
      }),
      cells.map((value, n) => {
        const { grade } = rules.grades[n];
        return cell([key, grade], `${name} in ${grade}`, value, { type: "set bound", row: key, grade });
      }),
    ];
  }

  function priceRow({ length, cells }) {
    const units = [...new Set(rules.grades.map(({ unit }) => unit).filter(Boolean))];
    const name = `Price per ${units.join(" or ") || "m"}${length ? ` at ${length} mm` : ""}`;
    return [
      name,
      cells.map((value, n) => {
        const { grade } = rules.grades[n];
        return cell([length, grade], `Price of ${grade}${length ? ` at ${length} mm` : ""}`, value, {
          type: "set price",
          grade,
          length,
        });
      }),
    ];
  }

  function applyCut() {
    const fields = Object.keys(CUT_FIELDS).map((key) => [key, inputs.get(key)]);
    const typed = Object.fromEntries(fields.map(([key, { value }]) => [key, value]));
    apply(
      { type: "set cut", ...typed },
      fields.map(([, each]) => each),
    );
  }

  function show(shown) {
    rules = shown;
    const [limits, prices] = [rules.limits.map(limitRow), rules.prices.map(priceRow)];
    const cut = Object.keys(CUT_FIELDS).map((key) =>
      input(key, [rules.cut[key] ?? []].flat().join(", "), { onchange: applyCut }),
    );
    const next = JSON.stringify([rules.grades, rules.limits.map(({ key }) => key), prices.map(([name]) => name)]);
    if (layout === (layout = next)) return;
    const focused = document.activeElement;
    const unlisted = rules.grades.slice(0, -1).map(({ unlisted }) => h("small", {}, unlisted.join(", ")));
    const add = button([icon("add"), "Add a limit"], () => openLimitDialog(rules), { className: "plain add" });
    fill(
      element,
      h(
        "table",
        {},
        h("thead", {}, row("", rules.grades.map(gradeBadge))),
        h(
          "tbody",
          {},
          limits.map((each) => row(...each)),
          row(h("small", {}, "Not listed, so not allowed"), [...unlisted, h("small", {}, "All other pieces")]),
          row(add, []),
          prices.map((each) => row(...each)),
        ),
      ),
      h(
        "div.cut",
        {},
        Object.values(CUT_FIELDS).map((label, n) => field(label, cut[n])),
      ),
    );
    if (element.contains(focused)) focused.focus();
  }

  return { element, show };
}
