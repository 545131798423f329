import { Refusal } from "../api.js";
import { button, h } from "../dom.js";

/** Makes a form that shows the server's refusal in place, so that what was typed is not lost. */
export function form(content, actions, submit) {
  const problem = h("p.problem", { hidden: true, role: "alert" });
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    problem.hidden = true;
    event.target.ariaBusy = true;
    try {
      await submit(event.submitter?.value);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      Object.assign(problem, { hidden: false, textContent: error.message });
    } finally {
      busy = false;
      event.target.ariaBusy = false;
    }
  }
  return h("form", { onsubmit }, content, problem, h("div.actions", {}, actions));
}

/**
 * Opens a modal dialog. `actions` are its submit buttons, the main one first.
 * `submit` gets the value of the one that is pressed, and the dialog closes after it unless it returns false.
 */
export function openDialog(
  title,
  content,
  actions = [],
  submit = null,
  closeLabel = actions.length ? "Cancel" : "Close",
) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  dialog.append(
    h("h2", {}, title),
    form(content, [actions, closeLabel && button(closeLabel, () => dialog.close())], async (action) => {
      if ((await submit(action)) !== false) dialog.close();
    }),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Makes a dialog's main submit button. */
export const mainAction = (label, properties) => h("button.primary", properties, label);
