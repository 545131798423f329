// Long work, such as training, holds the page with its progress.
import { button, h } from "../dom.js";
import { command } from "../session.js";
import { store, watch } from "../store.js";

export function mountJob() {
  const [title, stage, bar] = [h("h2"), h("p.muted"), h("progress", { max: 1 })];
  const dialog = h("dialog.job", { oncancel: (event) => event.preventDefault() },
    title, bar, stage, h("div.actions", {}, button("Stop", () => command("stop"))));
  document.body.append(dialog);
  watch(["job"], () => {
    if (!store.job) return dialog.close();
    [title.textContent, stage.textContent, bar.value] = [store.job.title, store.job.stage, store.job.share];
    if (!dialog.open) dialog.showModal();
  });
}
