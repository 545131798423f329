import { Refusal, get, newest } from "../api.js";
import { button, field, fill, h } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { command } from "../session.js";
import { store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

/** Makes a field for a folder that can be typed or browsed to, on the machine that runs the studio. */
export function folderChooser() {
  const path = h("input", {
    required: true,
    spellcheck: false,
    name: "folder",
    oninput: () => browse(path.value, false),
  });
  const list = h("div.folders");
  const found = h("small");
  const entry = (label, target) => button([icon("folder"), label], () => browse(target, true));
  const browse = newest(
    async (folder, typeIn) => {
      try {
        return { ...(await get("folders", { path: folder })), typeIn };
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return { problem: error.message };
      }
    },
    ({ problem, typeIn, folder, parent, children, images }) => {
      const here = images || !children?.length ? `${count(images ?? 0, "image")} here. ` : "";
      found.textContent = problem ?? here + (children.length ? "Images in the folders within are used." : "");
      fill(list, !problem && [entry("..", parent), children.map(([name, child]) => entry(name, child))]);
      if (typeIn) path.value = folder;
    },
  );
  browse(store.data?.folder ?? ".", true);
  return { path, element: h("div.chooser", {}, field("Folder of images", path), list, found) };
}

/** Asks for a folder of images, and opens it. */
export function openDataDialog() {
  const { path, element } = folderChooser();
  const note = h(
    "p.muted",
    {},
    "Labels in COCO, YOLO or Pascal VOC form are found by themselves, and give live error rates.",
  );
  openDialog("Open images", [element, note], [mainAction("Open")], () => command("data", { path: path.value }));
}
