import { CLASS_KEYS, classesOf, currentClass, nodeClasses } from "../classes.js";
import { openClassDialog } from "../dialogs/class.js";
import { exportLabels } from "../dialogs/files.js";
import { RATES, openComparison } from "../dialogs/learn.js";
import { retrain } from "../dialogs/retrain.js";
import { button, byId, fill, h, iconButton, select } from "../dom.js";
import { count, number, percent } from "../format.js";
import { RAMP, viewsOf } from "../map/shading.js";
import { command, enqueue } from "../session.js";
import { set, store, watch } from "../store.js";

const heading = (text, ...rest) => h("div.heading", {}, h("h3.grow", {}, text), rest);

/** Chooses the class to paint with, by its index. */
export function chooseClass(index) {
  if (index >= classesOf(store.map).length) return;
  set({
    chosenClass: { ...store.chosenClass, [store.map]: classesOf(store.map)[index].name },
    tool: store.tool === "pick" ? "brush" : store.tool,
  });
}

/** Makes a class's row, with the key that chooses it and a count. */
const classRow = ({ name, colour, hint }, index, { key, figure, editable, pressed, onclick }) =>
  h(
    "div.class-row",
    {},
    button(
      [
        h(`span.swatch${index ? "" : ".clear"}`, { "--colour": colour }, key),
        h("span.grow", {}, h("span.name", { title: name }, name), hint && h("small", {}, hint)),
        figure,
      ],
      onclick,
      { ariaPressed: pressed, "aria-label": name },
    ),
    editable && iconButton("edit", `Edit ${name}`, () => openClassDialog({ name, colour })),
  );

/** In Teach a class counts its examples, and a click lists them. */
function drawTaughtClasses() {
  const counts = new Map(store.painting.examples.ofClass);
  fill(
    byId("classes"),
    heading(
      "Classes",
      iconButton("add", "Add a class", () => openClassDialog()),
    ),
    store.painting.classes.map((each, index) =>
      classRow(each, index, {
        key: CLASS_KEYS[index]?.toUpperCase(),
        figure: h("span.figures", { title: "Examples" }, counts.get(each.name)),
        editable: true,
        pressed: false,
        onclick: () => set({ tab: "examples", listedClass: each.name }),
      }),
    ),
  );
}

function drawLearning() {
  const { fresh, waiting } = store.painting.examples;
  fill(
    byId("learning"),
    fresh > 0 && h("small", {}, `${count(fresh, "example is", "examples are")} new since the last learning.`),
    waiting > 0 && h("small.caution", {}, `${count(waiting, "waits", "wait")} for Learn.`),
    store.recipe.justLearned && button("Before and after", openComparison),
  );
  byId("learning").hidden = !byId("learning").children.length;
}

function drawClasses() {
  if (store.mode === "teach") return drawTaughtClasses();
  const editable = store.map === "recognition";
  const painted = nodeClasses(store.map);
  fill(
    byId("classes"),
    heading("Paint with", editable && iconButton("add", "Add a class", () => openClassDialog())),
    classesOf(store.map).map((each, index) =>
      classRow(each, index, {
        key: index < 9 && index + 1,
        figure: h("span.figures", { title: "Nodes" }, painted.filter((value) => value === index).length),
        editable,
        pressed: each.name === currentClass()?.name,
        onclick: () => chooseClass(index),
      }),
    ),
    editable &&
      store.painting.recognitionIsStale &&
      h(
        "div.advice",
        {},
        "The detection boundary has moved since this map was built.",
        button("Rebuild the map", () => retrain("recognition")),
      ),
  );
}

function mountSlider() {
  let gesture = null; // set while a pointer or a key holds the knob
  let unanswered = 0;
  // The knob is the user's while it is held or an answer is due. At all other times it shows what is in force.
  const follow = () => !gesture && !unanswered && (slider.value = store.painting.shift);
  const hold = () => (gesture ??= crypto.randomUUID());
  function release() {
    gesture = null;
    follow();
  }
  async function oninput() {
    unanswered++;
    try {
      await enqueue({ type: "shift", shift: slider.valueAsNumber, gesture });
    } finally {
      unanswered--;
      follow();
    }
  }
  const slider = h("input", {
    type: "range",
    min: -1,
    max: 1,
    step: 0.02,
    "aria-label": "Boundary",
    oninput,
    onpointerdown: hold,
    onkeydown({ key }) {
      if (/^(Arrow|Page)/.test(key)) hold();
    },
    onkeyup: release,
    onblur: release,
  });
  for (const type of ["pointerup", "pointercancel", "touchend"]) addEventListener(type, () => setTimeout(release));
  const reset = button("As painted", () => enqueue({ type: "shift", shift: 0 }), { className: "plain" });
  fill(
    byId("sensitivity"),
    heading("Boundary", reset),
    slider,
    h("div.ends", {}, h("span", {}, "Optimistic"), h("span", {}, "Pessimistic")),
  );
  watch(["painting", "map"], () => {
    byId("sensitivity").hidden = store.map !== "detection";
    reset.disabled = !store.painting.shift;
    follow();
  });
}

function drawRates() {
  const { data, score, painting } = store;
  byId("rates").hidden = !data?.hasLabels;
  if (!data) return;
  if (!data.labelled) {
    const note = h("small", {}, "These images are labelled only in part, so there are no rates.");
    return fill(byId("rates"), heading("Labels"), note, labelActions(data));
  }
  byId("rates").ariaBusy = score?.version !== painting.version;
  fill(
    byId("rates"),
    heading("Against the labels"),
    RATES.map(([kind, label]) =>
      button(
        [
          h("span.grow", {}, label),
          h("strong", {}, percent(score?.[kind].share ?? null)),
          h("span.meter", { "--share": score?.[kind].share ?? 0 }),
        ],
        () => set({ tab: kind }),
        { className: "rate" },
      ),
    ),
    score ? basisOfRates(score, data) : h("small", {}, "Reading the images…"),
    labelActions(data),
  );
}

/** Says what the rates were measured on, and what makes them better than the line's will be. */
function basisOfRates({ labels, images, good, selfLabelled }, data) {
  const share = images < data.images ? `${images.toLocaleString("en")} of the ` : "";
  return [
    h("small", {}, `From ${count(labels, "label")} on ${share}${count(data.images, "image")}.`),
    good.images > 0 && h("small", {}, `Defects are found in ${good.flagged} of ${count(good.images, "good image")}.`),
    selfLabelled > 0 &&
      h(
        "small.caution",
        {},
        `This recipe made the labels of ${count(selfLabelled, "image")} itself, so the rates flatter it.`,
      ),
    data.trainedOn && h("small.caution", {}, "It was trained on these images, so the line's rates will be worse."),
  ];
}

const labelActions = ({ corrected, unexported }) =>
  h(
    "div.label-actions",
    {},
    corrected > 0 &&
      h(
        "small",
        {},
        `You have corrected ${count(corrected, "image")}${unexported ? `, ${unexported} not exported` : ""}.`,
      ),
    h(
      "div.row",
      {},
      button("Export labels", exportLabels),
      corrected > 0 &&
        button("Discard", () => command("labels/discard"), {
          className: "plain",
          title: "Give the images their own labels again. Undo brings the corrections back.",
        }),
    ),
  );

function mountViews() {
  const chooser = h("div");
  const legend = h("div.legend");
  fill(byId("views"), heading("Show"), chooser, legend);
  watch(["map", "maps"], () =>
    fill(
      chooser,
      select(viewsOf(store.maps[store.map]), {
        "aria-label": "View",
        value: store.view,
        onchange: ({ target }) => set({ view: target.value }),
      }),
    ),
  );
  watch(["view"], () => (chooser.firstChild.value = store.view));
  watch(["shading", "view"], () =>
    fill(
      legend,
      store.shading
        ? [
            h("div.ramp", { "--ramp": RAMP.join() }),
            h("div.ends", {}, h("span", {}, number(store.shading.low)), h("span", {}, number(store.shading.high))),
          ]
        : store.view === "live" && h("small", {}, "No hits yet. They show while the station runs this map."),
    ),
  );
}

/** Builds the classes, the boundary's slider, the error rates and the choice of view. */
export function mountSidebar() {
  watch(["mode", "map", "painting", "chosenClass"], drawClasses);
  watch(["painting", "recipe"], drawLearning);
  watch(["data", "score", "painting"], drawRates);
  mountSlider();
  mountViews();
}
