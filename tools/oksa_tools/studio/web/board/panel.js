// Around the board: which one is shown, its grade, and what is drawn over it.
import { button, byId, empty, fill, gradeBadge, h, iconButton } from "../dom.js";
import { openDataDialog } from "../dialogs/folders.js";
import { openScaleDialog } from "../dialogs/scale.js";
import { count } from "../format.js";
import { showBoard } from "../session.js";
import { set, store, watch } from "../store.js";
import { toggleComplete } from "../teach/actions.js";

const LAYERS = { blocks: "Blocks", defects: "Defects", labels: "Labels" };

const imageIndex = () =>
  store.data && store.boardKey?.startsWith(store.data.prefix)
    ? Number(store.boardKey.slice(store.data.prefix.length))
    : null;

function showImage(index) {
  if (store.data)
    showBoard(store.data.prefix + (((index % store.data.images) + store.data.images) % store.data.images));
}

/** Shows the next (1) or the previous (-1) image of the folder. */
export const stepBoard = (step) => showImage(imageIndex() === null ? 0 : imageIndex() + step);

/** Builds the bars above and below the board. */
export function mountBoardPanel(viewport) {
  const name = h("span.grow.name");
  const position = h("input.position", {
    type: "number",
    min: 1,
    "aria-label": "Image number",
    onchange: () => position.value && showImage(Math.round(position.valueAsNumber) - 1),
    onkeydown({ key }) {
      if (key === "Enter") position.blur();
    },
    onfocus: () => position.select(),
  });
  const total = h("span.figures");
  const steps = h(
    "span.row",
    {},
    iconButton("previous", "Previous image (,)", () => stepBoard(-1)),
    position,
    total,
    iconButton("next", "Next image (.)", () => stepBoard(1)),
  );
  fill(
    byId("board-bar"),
    iconButton("folder", "Open a folder of images", openDataDialog),
    name,
    steps,
    iconButton("fit", "Fit the board", () => viewport.fit()),
  );

  watch(["board", "data", "boardKey"], () => {
    steps.hidden = !store.data;
    name.textContent = name.title = store.board?.name ?? "";
    if (position !== document.activeElement) position.value = imageIndex() === null ? "" : imageIndex() + 1;
    position.hidden = total.hidden = imageIndex() === null;
    total.textContent = `/ ${store.data?.images}`;
  });
  watch(["board", "boardKey", "boardProblem"], () => fill(byId("result"), resultSummary()));
  const offered = (layer) =>
    ({ blocks: store.mode === "maps" && store.map === "detection", defects: true, labels: store.data?.hasLabels })[
      layer
    ];
  const complete = h("input", {
    type: "checkbox",
    onclick(event) {
      event.preventDefault(); // It shows what the server says.
      toggleComplete();
    },
  });
  const completeness = h(
    "label.check",
    { title: "Confirms its findings as examples, and says that all the rest of it is sound (C)" },
    complete,
    "All defects are marked",
  );
  watch(["board"], () => Object.assign(complete, { checked: store.board?.complete, disabled: !store.board }));
  watch(["data", "map", "mode"], () =>
    fill(
      byId("board-layers"),
      Object.entries(LAYERS).map(
        ([layer, label]) =>
          offered(layer) &&
          h(
            "label.check",
            {},
            h("input", {
              type: "checkbox",
              checked: store.layers[layer],
              onchange: ({ target }) => set({ layers: { ...store.layers, [layer]: target.checked } }),
            }),
            label,
          ),
      ),
      h("span.grow"),
      store.mode === "teach" ? completeness : h("span", {}, "Click a spot to find its node"),
    ),
  );
}

function resultSummary() {
  const { board, boardKey } = store;
  if (!boardKey) return empty("No images are open. ", button("Open a folder of images", openDataDialog));
  if (!board) return empty(store.boardProblem ?? "Loading…");
  const doubt = board.learned && !board.learned.sorted && board.learned.accept !== board.accept;
  const onFace = board.faces.length > 1 ? " on this face" : "";
  return [
    gradeBadge(board),
    h(
      "div.grow",
      {},
      h("strong", {}, `${board.accept ? "Accepted" : "Rejected"} · ${count(board.defects.length, "defect")}${onFace}`),
      h(
        "p",
        { title: board.reason },
        doubt && h("span.caution", {}, `The learned decision would ${board.learned.accept ? "accept" : "reject"} it. `),
        board.reason,
      ),
    ),
    !board.sized &&
      button("Set scale", openScaleDialog, {
        className: "tag",
        title: "The recipe has no pixel size, so no defect holds a limit in mm",
      }),
  ];
}
