// The rules editor. Each change is an edit like a stroke: it can be undone, is kept in the draft, and is saved or pushed.
import { Refusal, get, newest } from "../api.js";
import { openPushDialog } from "../dialogs/changes.js";
import { save } from "../dialogs/files.js";
import { button, fill, h, iconButton } from "../dom.js";
import { icon } from "../icons.js";
import { enqueue } from "../session.js";
import { store, watch } from "../store.js";
import { outcomesPanel } from "./outcomes.js";
import { rulesTable } from "./table.js";

const TYPING_PAUSE_MS = 500;
const TEXT_NOTE = "The whole rules file, with its grades, groups and zones. A recipe keeps no comments.";

/** Builds the editor once. It stays in the page, so that a text that cannot be read yet outlasts a close. */
function mountEditor() {
  const problem = h("p.problem", { hidden: true, role: "alert" });
  const table = rulesTable(apply);
  const outcomes = outcomesPanel();
  const text = h("textarea", { spellcheck: false, "aria-label": "Rules as text" });
  const textPane = h("div.rules-text", {}, h("small", {}, TEXT_NOTE), text);
  const views = h("div.segments");
  let timer, gesture;

  async function apply(edit, inputs) {
    try {
      await enqueue(edit);
      for (const input of inputs) input.ariaInvalid = null;
      problem.hidden = !dialog.querySelector("[aria-invalid]");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      for (const input of inputs) input.ariaInvalid = true;
      Object.assign(problem, { hidden: false, textContent: `Not applied: ${error.message.replace(/^rules: /, "")}` });
    }
  }

  function applyText() {
    clearTimeout(timer);
    timer = null;
    apply({ type: "set rules", text: text.value, gesture }, [text]);
  }
  text.onfocus = () => (gesture = crypto.randomUUID());
  text.onblur = () => timer && applyText();
  text.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(applyText, TYPING_PAUSE_MS);
  };

  const loadRules = newest(
    () => get("rules"),
    (rules) => {
      table.show(rules);
      if (text !== document.activeElement && !text.ariaInvalid) text.value = rules.text;
    },
  );

  /** Drops what was typed and refused, since it belongs to rules that are about to change. */
  function forgetRefused() {
    for (const input of dialog.querySelectorAll("[aria-invalid]")) input.ariaInvalid = null;
    problem.hidden = true;
  }
  const step = (type) => () => (forgetRefused(), enqueue({ type }));
  const [undo, redo] = [iconButton("undo", "Undo", step("undo")), iconButton("redo", "Redo", step("redo"))];

  function showView(shown) {
    const panes = { Table: table.element, Text: textPane };
    for (const [name, pane] of Object.entries(panes)) pane.hidden = name !== shown;
    fill(
      views,
      Object.keys(panes).map((name) => button(name, () => showView(name), { ariaPressed: name === shown })),
    );
  }
  showView("Table");

  const file = h("input", { type: "file", accept: ".toml", hidden: true });
  file.onchange = async () => {
    if (!file.files.length) return;
    forgetRefused();
    await apply({ type: "set rules", text: await file.files[0].text() }, []);
    file.value = "";
  };

  const unsaved = h("span.tag", {}, "Unsaved");
  const dialog = h(
    "dialog.rules",
    { "aria-label": "Rules" },
    h(
      "div.row",
      {},
      h("h2", {}, "Rules"),
      views,
      undo,
      redo,
      button("Load a file", () => file.click(), { className: "plain" }),
      file,
      h("span.grow"),
      unsaved,
      button("Save", save),
      store.station && button([icon("push"), "Push"], openPushDialog, { className: "primary" }),
      button("Close", () => dialog.close()),
    ),
    h("div.rules-body", {}, h("div.rules-editing", {}, table.element, textPane, problem), outcomes.element),
  );
  document.body.append(dialog);

  watch(["painting", "data", "recipe"], () => {
    undo.disabled = !store.painting.canUndo;
    redo.disabled = !store.painting.canRedo;
    unsaved.hidden = !store.recipe.unsaved;
    if (!dialog.open) return;
    loadRules();
    outcomes.load();
  });
  return () => {
    dialog.showModal();
    loadRules();
    outcomes.load(true);
  };
}

let open;

/** Opens the editor. */
export const openRulesEditor = () => (open ??= mountEditor())();
