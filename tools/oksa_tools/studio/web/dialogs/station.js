// The station's problems, what others have changed on it, and its history.
import { Refusal, get, newest } from "../api.js";
import { button, empty, fill, h, table } from "../dom.js";
import { refreshLine } from "../drawer/line.js";
import { dateAndTime, shortRevision } from "../format.js";
import { command } from "../session.js";
import { store, watch } from "../store.js";
import { openRollbackDialog, takeInStation } from "./changes.js";
import { openDialog } from "./dialog.js";

const health = h("div.chooser");
let drawn;

async function reset() {
  await command("line/reset");
  await refreshLine();
}

function drawHealth() {
  const { unreachable, problems = [], news = [] } = store.line ?? {};
  if (drawn === (drawn = JSON.stringify([unreachable, problems, news]))) return; // or a button would go from under a click
  fill(
    health,
    unreachable && h("p.problem", {}, unreachable),
    problems.map(({ text, remedy, resettable }) =>
      h(
        "div.problem.row",
        {},
        h("span.grow", {}, text, h("small", {}, remedy)),
        resettable && button("Reset", reset, { title: "Clear the error, and the alarms that wait for a person" }),
      ),
    ),
    news.length > 0 &&
      h(
        "div.advice.row",
        {},
        h("span.grow", {}, `Changed on the station since this painting started: ${news.join(", ")}.`),
        button("Take it in", takeInStation, { title: "Merge it into your painting, and save that" }),
      ),
  );
  health.hidden = !health.children.length;
}
watch(["line"], drawHealth);

/** Makes a row of the history. `latest` is the newest change in the list, which only learning can have followed. */
const historyRow = (change, latest) => [
  h("span.figures", {}, dateAndTime(change.time)),
  change.who,
  [`${change.action}: ${change.summary}`, h("small", {}, change.note)],
  h("code", {}, shortRevision(change.revision)),
  change === latest
    ? [h("span.tag", {}, "Running"), change.revision !== store.line?.revision && h("small", {}, "with later learning")]
    : change.number === latest.number &&
      change.revision !== latest.revision &&
      h("button", { value: change.revision }, "Return to this"),
];

/** Shows the station's health and its changes of revision, with buttons to reset and to roll back. */
export function openStationDialog() {
  const list = h("div.scroll", {}, empty("Asking the station…"));
  const learning = h("input", { type: "checkbox", onchange: () => load([]) });
  const load = newest(
    async (shown) => {
      const query = { learning: learning.checked, ...(shown.length ? { before: shown.at(-1).id } : {}) };
      try {
        const [{ changes, more }] = await Promise.all([get("line/history", query), shown.length || refreshLine()]);
        return { changes: [...shown, ...changes], more };
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return { problem: error.message };
      }
    },
    ({ changes, more, problem }) => {
      const { scrollTop } = list;
      fill(
        list,
        problem
          ? empty("The history cannot be read now.", !store.line?.unreachable && h("small", {}, problem))
          : table(
              ["When", "Who", "What", "Revision", ""],
              changes.map((change) => historyRow(change, changes[0])),
            ),
        more &&
          h(
            "p.empty",
            {},
            button("Show earlier changes", () => load(changes)),
          ),
      );
      list.scrollTop = scrollTop;
    },
  );
  const dialog = openDialog(
    store.station,
    [health, list, h("label.check.muted", {}, learning, "Also list each step of learning from verdicts")],
    [h("button.danger", { value: "" }, "Roll back the last change")],
    (to) => openRollbackDialog(to || null),
    "Close",
  );
  dialog.classList.add("broad");
  dialog.querySelector(".actions [type=button]").focus();
  load([]);
}
