// The card on which the open outline is named: a close-up of it, and a button for each class.
import { drawPicture, isLoaded } from "../board/drawing.js";
import { CLASS_KEYS } from "../classes.js";
import { mainAction, openDialog } from "../dialogs/dialog.js";
import { button, field, fill, h } from "../dom.js";
import { set, store, watch } from "../store.js";
import { Viewport } from "../viewport.js";
import { forget, moreLike, showThings } from "./actions.js";
import { ask, noteAnswer, skip } from "./asking.js";
import { beginPointing, drawOutline, hintAtGrip, shownOutline } from "./pointing.js";

const OUTLINE_LAYER = 1;
const SURROUNDINGS = 1.8; // how many times the outline's size the close-up shows
const MOST_ZOOM = 3; // beyond which a thing would be only a blur
let sending = false;

/** Shows the open outline as a class. A key that comes before its picture does nothing. */
export async function nameOutline(name, newClass = false) {
  const outline = shownOutline();
  if (!outline || !name || sending) return;
  const { hash } = store.painting.examples;
  sending = true;
  try {
    await showThings([{ ...outline, name }], newClass);
  } finally {
    sending = false;
  }
  if (store.outline !== outline) return;
  if (store.lesson !== "ask") return set({ outline: null });
  noteAnswer(outline, hash);
  ask();
}

/** Asks for the name of a new class, of which the open outline is the first example. */
export function openNewClassDialog() {
  if (!shownOutline()) return;
  const name = h("input", { required: true, maxLength: 64, spellcheck: false });
  openDialog("A new class", field("Name", name, "This outline becomes its first example."), [mainAction("Add")], () =>
    nameOutline(name.value.trim(), true),
  );
}

/** Makes a button with the key that presses it. */
export const keyed = (key, label, onclick, properties = {}) =>
  button([label, h("kbd", {}, key)], onclick, { "aria-label": label, ...properties });

function choices({ guess, example, place }) {
  return [
    h(
      "div.answers",
      {},
      store.painting.classes.map(({ name, colour }, index) =>
        button(
          [
            h(`span.swatch${index ? "" : ".clear"}`, { "--colour": colour }, CLASS_KEYS[index]?.toUpperCase()),
            h("span.name.grow", {}, name),
            name === guess && h("kbd", {}, "Enter"),
          ],
          () => nameOutline(name),
          { "aria-label": `It is ${name}`, title: name, className: name === guess ? "guess" : "" },
        ),
      ),
    ),
    h(
      "div.row",
      {},
      keyed("N", "New class", openNewClassDialog),
      h("span.grow"),
      example && keyed("L", "More like this", () => moreLike(example)),
      example &&
        button("Remove", () => forget([example]), { className: "danger", title: "Remove this example (Delete)" }),
      store.lesson === "ask" && keyed("S", place ? "Skip" : "Next question", skip),
    ),
  ];
}

function question({ guess, reason, now, example }) {
  const present = now === "sound" ? "Oksa passes it." : `Oksa calls it ${now}.`;
  const advice = guess && guess !== now ? `The labels say ${guess}.` : "Drag to correct the outline.";
  return [
    h("h2", {}, guess ? `Is this ${guess}?` : "What is this?"),
    h("small", {}, reason ? `It is ${reason}.` : `${example ? "An example. " : ""}${present} ${advice}`),
  ];
}

/** Builds the card. While the next question loads, the last one stays in place, so that nothing jumps. */
export function namingCard() {
  const [heading, stage, buttons] = [h("div"), h("div.stage.close-up"), h("div.choices")];
  const viewport = new Viewport(stage, [drawPicture, drawOutline], {
    maxScale: 16,
    begin: (point, event) => beginPointing(point, event, viewport),
    hover: (point) => hintAtGrip(point, viewport),
  });
  const card = h("div.naming", {}, heading, stage, buttons);

  function closeIn() {
    const outline = shownOutline();
    if (!outline || !viewport.width) return;
    const { stretch } = store.recipe;
    const [x, y, across, along] = outline.bbox;
    viewport.show(store.board.width, store.board.height * stretch);
    const fitting = Math.min(viewport.width / across, viewport.height / (along * stretch)) / SURROUNDINGS;
    viewport.zoom(Math.min(fitting, MOST_ZOOM / Math.sqrt(stretch)) / viewport.scale);
    viewport.centre(x + across / 2, (y + along / 2) * stretch);
  }
  new ResizeObserver(closeIn).observe(stage);

  let framed;
  watch(["outline", "surface", "board", "painting", "lesson", "mode"], () => {
    const outline = shownOutline();
    card.ariaBusy = !outline;
    if (!outline) return void (framed = null);
    fill(heading, question(outline));
    fill(buttons, choices(outline));
    if (outline !== framed && isLoaded()) closeIn();
    framed = outline;
  });
  watch(["dragged", "peeking", "outline"], () => viewport.redraw(OUTLINE_LAYER));
  return card;
}
