// Long work, such as training, holds the page with its progress.
import { button, h } from "../dom.js";
import { command } from "../session.js";
import { store, watch } from "../store.js";

/** Shows a modal progress bar while a job runs. */
export function mountJob() {
  const title = h("h2");
  const stage = h("p.muted");
  const bar = h("progress", { max: 1 });
  const dialog = h(
    "dialog.job",
    { oncancel: (event) => event.preventDefault() },
    title,
    bar,
    stage,
    h(
      "div.actions",
      {},
      button("Stop", () => command("stop")),
    ),
  );
  document.body.append(dialog);
  let began;
  watch(["job"], () => {
    if (!store.job) return dialog.close();
    title.textContent = store.job.title;
    if (!dialog.open) began = Date.now();
    const seconds = Math.round((Date.now() - began) / 1000);
    stage.textContent = store.job.stage + (seconds >= 5 ? ` · ${seconds} s so far` : "");
    bar.value = store.job.share;
    if (!dialog.open) dialog.showModal();
  });
}
