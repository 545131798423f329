// One piece: its faces, its cuts, and every limit that keeps it from a better grade.
import { Refusal, get, newest } from "../api.js";
import { colourOf } from "../classes.js";
import { openDialog } from "../dialogs/dialog.js";
import { button, empty, fill, gradeBadge, h, iconButton, table } from "../dom.js";
import { count, money, moneyChange } from "../format.js";
import { showBoard } from "../session.js";
import { store } from "../store.js";
import { pieceStrip } from "./strip.js";

const VIEWS = { line: "As on the line", rules: "With your rules", painting: "With your painting too" };

function summary({ grade, accept, reason, value, uncutValue, sizes, parts, defects }) {
  const facts = [sizes.length && `${sizes.map(Math.round).join(" × ")} mm`, count(defects.length, "defect")];
  const cut = parts.length ? `in ${count(parts.length, "part")}; uncut ${money(uncutValue ?? 0)}` : "";
  return h(
    "div.verdict",
    {},
    gradeBadge({ grade, accept }),
    h("div.grow", {}, h("strong", {}, facts.filter(Boolean).join(" · ")), h("p.muted", {}, reason)),
    value > 0 && h("div.worth", {}, h("strong", {}, money(value)), h("small", {}, cut || "its value")),
  );
}

function legend({ defects, colours }, strip) {
  const names = [...new Set(defects.map(({ name }) => name))].sort();
  return h(
    "div.row.classes-shown",
    {},
    names.map((name) => h("span", { "--colour": colours?.[name] ?? colourOf(name) }, name)),
    h("span.grow"),
    defects.some(({ deciding }) => deciding) && h("small", {}, "A white ring marks what decided the grade."),
    iconButton("fit", "Show the whole piece", () => strip.fit()),
  );
}

function missedGrade({ grade, value, places }, piece, strip) {
  const where = ({ faces, start, end }) =>
    [
      piece.faces.length > 1 && faces.join(", "),
      start !== null && `${Math.round(start)}–${Math.round(end)} ${piece.scaled ? "mm" : "px"}`,
    ]
      .filter(Boolean)
      .join(" · ");
  const row = (place) =>
    h(
      "button.place",
      { type: "button", onclick: () => strip.point(place) },
      h("span", {}, place.rule),
      h("span", {}, place.finding),
      h("span.muted", {}, where(place)),
    );
  const paid = value > 0 && `would have paid ${money(value)} (${moneyChange(value - piece.value)})`;
  return h(
    "section.missed",
    {},
    h("p", {}, h("strong", {}, `Not ${grade}`), paid && h("span.muted", {}, `, which ${paid}`)),
    places.map(row),
  );
}

function gainsTable({ gains }) {
  const priced = gains.some(({ gain }) => gain > 0);
  const row = (each) => [
    `${each.grade}: ${each.rule}`,
    each.grade_without,
    ...(priced ? [moneyChange(each.gain)] : []),
  ];
  return gains.length > 0 && table(["Without this one limit", "Grade", ...(priced ? ["Value"] : [])], gains.map(row));
}

/** Opens the reasons for the piece that has a face with this key. `view` is one of VIEWS, for a station's piece. */
export function openWhy(key, view = "line") {
  const recorded = key.startsWith("piece/");
  const [views, body] = [h("div.segments", { hidden: !recorded }), h("div.why-body", {}, empty("Loading…"))];
  const dialog = openDialog("Why this grade", [views, body]);
  dialog.classList.add("why");

  function draw({ piece, problem }) {
    if (problem) return fill(body, empty(problem));
    dialog.querySelector("h2").textContent = piece.name;
    const strip = pieceStrip(piece, ({ face, bbox }) => {
      const { key: faceKey } = piece.faces[face];
      if (!faceKey || (recorded && !store.piece?.boards.includes(faceKey))) return;
      for (const open of document.querySelectorAll("dialog[open]")) open.close();
      showBoard(faceKey, bbox, recorded ? store.piece : null);
    });
    const missed = piece.missed.map((each) => missedGrade(each, piece, strip));
    fill(
      body,
      summary(piece),
      strip.element,
      legend(piece, strip),
      missed.length + piece.gains.length > 0 &&
        h("div.reasons", {}, h("div", {}, missed), h("div", {}, gainsTable(piece))),
    );
    strip.fit();
  }

  const load = newest(async (chosen) => {
    fill(
      views,
      Object.entries(VIEWS).map(([each, label]) => button(label, () => load(each), { ariaPressed: each === chosen })),
    );
    try {
      return { piece: await get("pieces/why", { key, view: chosen }) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { problem: error.message };
    }
  }, draw);
  load(recorded ? view : "painting");
}
