// Dialogs that write a file.
import { Silence, get } from "../api.js";
import { field, h, toast } from "../dom.js";
import { count } from "../format.js";
import { command } from "../session.js";
import { store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

async function askForFile(title, kind, hint, route) {
  const files = await get("files");
  const path = h("input", { value: files[kind], required: true, spellcheck: false });
  openDialog(title, field(kind === "examples" ? "Folder" : "File", path, hint(files)), [mainAction("Save")], () =>
    command(route, { path: path.value }),
  );
}

/** Asks where to save the recipe, and saves it. */
export const saveAs = () =>
  askForFile("Save the recipe", "recipe", () => "Maps, boundaries and grading rules, in one file.", "save");

/** Saves the recipe to its file. It asks for another if there is none, or if saving fails. */
export async function save() {
  if (!store.recipe.path) return saveAs();
  try {
    await command("save", { path: store.recipe.path });
  } catch (error) {
    if (error instanceof Silence) throw error;
    toast(error.message, "error");
    saveAs();
  }
}

/** Asks where to export the examples, and writes them. */
export const exportExamples = () =>
  askForFile(
    "Export examples as COCO",
    "examples",
    () => "A new folder, for the examples' pictures and a labels.json.",
    "examples/export",
  );

/** Asks where to export the labels, and writes them. */
export const exportLabels = () =>
  askForFile(
    "Export labels as COCO",
    "labels",
    ({ labelled }) =>
      labelled === store.data.images
        ? "Every image of the folder, with your corrections. No existing file is replaced."
        : `The ${labelled} of ${count(store.data.images, "image")} that have labels, with your corrections. The others are left out, or they would count as good.`,
    "labels/export",
  );
