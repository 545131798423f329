// Under the grade: the piece's faces, its value, and the way to the reasons.
import { mainAction, openDialog } from "../dialogs/dialog.js";
import { button, byId, field, fill, h, iconButton } from "../dom.js";
import { count, money } from "../format.js";
import { command, showBoard } from "../session.js";
import { store, watch } from "../store.js";
import { openWhy } from "./why.js";

function openFacesDialog() {
  const faces = h("input", { value: store.data.faces, required: true, spellcheck: false });
  const hint = "Such as top,bottom,left,right, or only their number. Write bottom:mirrored for a mirrored image.";
  const note = "The files of one piece differ only in their face, as 12_top.png, top/12.png and cam1/12.png do.";
  openDialog(
    "Faces of a piece",
    [field("Sides, in the order of the cameras", faces, hint), h("p.muted", {}, note)],
    [mainAction("Apply")],
    () => command("pieces/faces", { faces: faces.value }),
  );
}

/** Builds the bar. A station's piece has its faces beside the verdict's buttons instead. */
export function mountPieceBar() {
  const [faces, value] = [h("div.segments"), h("span.grow.name.muted")];
  const choose = iconButton("split", "Take several images as one piece", openFacesDialog);
  const why = button("See why", () => openWhy(store.boardKey));
  const bar = h("div.row", { id: "piece-bar" }, choose, faces, value, why);
  byId("result").after(bar);

  watch(["board", "boardKey", "piece", "data"], () => {
    const { board, boardKey, piece, data } = store;
    bar.hidden = !boardKey;
    choose.hidden = Boolean(piece) || !data;
    faces.hidden = Boolean(piece) || !(board?.faces.length > 1);
    fill(
      faces,
      board?.faces.map(({ key, name }) =>
        button(name, () => showBoard(key), { ariaPressed: key === board.key, disabled: !key }),
      ),
    );
    const parts = board?.parts ? ` in ${count(board.parts, "part")}` : "";
    value.title = board?.value ? `Value ${money(board.value)}${parts}` : "";
    value.textContent = faces.hidden || !board.value ? value.title : money(board.value);
  });
}
