// Beside the rules: what they make of the open folder's pieces, or of the station's latest.
import { Refusal, get, newest } from "../api.js";
import { button, empty, fill, gradeBadge, h } from "../dom.js";
import { count, money, moneyChange } from "../format.js";
import { openWhy } from "../pieces/why.js";
import { store } from "../store.js";

const SOURCES = {
  folder: { label: "Open images", against: "the saved rules", shown: () => store.data },
  line: { label: "Latest on the line", against: "what the line gave", shown: () => store.station },
};
const CENT = 0.005;

const gain = ({ before, after }) => after.value - before.value;
const regraded = ({ before, after }) => before.grade !== after.grade || before.accept !== after.accept;
const changed = (piece) => regraded(piece) || Math.abs(gain(piece)) >= CENT;
const change = (value) => Math.abs(value) >= CENT && h(`span.${value > 0 ? "up" : "down"}`, {}, moneyChange(value));

const gradeRow = ({ before, after, ...grade }, total) =>
  h(
    "div.share",
    {},
    gradeBadge(grade),
    h("span.meter", { "--share": after / total }),
    h("strong", {}, after),
    h("span.muted", {}, after !== before && `${after > before ? "+" : "−"}${Math.abs(after - before)}`),
  );

const pieceRow = (piece, priced) =>
  h(
    `button.outcome${changed(piece) ? ".changed" : ""}`,
    { type: "button", title: piece.after.reason, onclick: () => openWhy(piece.key, "rules") },
    h("span.grow.name", {}, piece.name),
    regraded(piece) && [gradeBadge(piece.before), "→"],
    gradeBadge(piece.after),
    priced && [h("span.amount", {}, money(piece.after.value)), h("span.amount", {}, change(gain(piece)))],
  );

function describe({ grades, value, pieces, unseen, scaled }, source) {
  if (!pieces.length) return empty(source === "line" ? "The line has graded no piece yet." : "Reading the images…");
  const priced = value.before > 0 || value.after > 0;
  const moved = pieces.filter(changed).sort((a, b) => Math.abs(gain(b)) - Math.abs(gain(a)));
  return [
    unseen && h("p.advice", {}, `These pieces cannot test it: ${unseen}.`),
    !scaled && h("p.advice", {}, "The recipe has no pixel size, so no defect holds a limit in mm."),
    priced &&
      h(
        "p.total",
        {},
        h("span.muted", {}, "Value"),
        h("strong", {}, money(value.after)),
        change(value.after - value.before),
      ),
    h(
      "div",
      {},
      grades.map((grade) => gradeRow(grade, pieces.length)),
    ),
    h("p.muted", {}, `Against ${SOURCES[source].against}, ${moved.length} of ${count(pieces.length, "piece")} change.`),
    h(
      "div.outcome-list",
      {},
      [...moved, ...pieces.filter((piece) => !changed(piece))].map((piece) => pieceRow(piece, priced)),
    ),
  ];
}

/** Makes the panel. Returns its `element`, and `load` to bring it up to date; `load(true)` fetches new pieces too. */
export function outcomesPanel() {
  const [sources, body] = [h("div.segments"), h("div.outcomes-body", { "aria-live": "polite" })];
  let source;

  const load = newest(
    async (fresh = false) => {
      const offered = Object.keys(SOURCES).filter((each) => SOURCES[each].shown());
      if (!offered.includes(source)) source = offered.at(-1);
      const choose = (each) => () => ((source = each), load(true));
      sources.hidden = offered.length < 2;
      fill(
        sources,
        offered.map((each) => button(SOURCES[each].label, choose(each), { ariaPressed: each === source })),
      );
      if (!source) return empty("Open a folder of images to see what the rules make of them.");
      body.ariaBusy = true;
      try {
        return describe(await get("rules/outcomes", { source, fresh }), source);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return empty(error.message);
      }
    },
    (content) => {
      body.ariaBusy = false;
      fill(body, content);
    },
  );
  return { element: h("aside.outcomes", {}, sources, body), load };
}
