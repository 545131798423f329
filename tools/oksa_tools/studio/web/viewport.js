// Stacked canvases with pan and zoom by wheel, keys, middle button or two fingers.
import { h } from "./dom.js";

const DRAG_PIXELS = 4;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Shows content in an element. A point (x, y) of the content is at (left + x * scale, top + y * scale) in CSS px. */
export class Viewport {
  scale = 1;
  left = 0;
  top = 0;
  size = null; // of the content, in its own units
  fitted = true;
  #pointers = new Map();
  #stale = new Set();
  #gesture = null;

  /**
   * `painters` draw one layer each, from the bottom.
   * `begin(point, event)` returns a gesture {move, end, cancel}, or nothing to leave the drag to panning.
   */
  constructor(element, painters, { begin, tap, hover, moved, maxScale = 400, fitWidth = () => false }) {
    Object.assign(this, { element, painters, begin, tap, hover, moved, maxScale, fitWidth });
    this.canvases = painters.map(() => element.appendChild(h("canvas")));
    new ResizeObserver(() => this.#resize()).observe(element);
    element.addEventListener("pointerdown", (event) => this.#down(event));
    element.addEventListener("pointermove", (event) => this.#move(event));
    element.addEventListener("pointerup", (event) => this.#up(event));
    element.addEventListener("pointercancel", (event) => this.#up(event));
    element.addEventListener("pointerleave", () => this.hover?.(null));
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** Sets the size of the content, and fits it into view if that is new. */
  show(width, height) {
    if (width === this.size?.width && height === this.size.height) return this.redraw();
    this.size = { width, height };
    this.fit();
  }

  get #wholeScale() {
    return Math.min(this.width / this.size.width, this.height / this.size.height);
  }

  /** Shows all of the content, or its whole width if `fitWidth` says so. */
  fit() {
    if (!this.size || !this.width) return;
    this.#place(this.fitWidth() ? this.width / this.size.width : this.#wholeScale, 0, 0);
    this.fitted = true;
  }

  /** Zooms about a point, given in CSS px of the element. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = clamp(this.scale * factor, this.#wholeScale, Math.max(this.maxScale, this.#wholeScale));
    const ratio = scale / this.scale;
    this.#place(scale, x - (x - this.left) * ratio, y - (y - this.top) * ratio);
    this.fitted = false;
  }

  /** Puts a point of the content in the middle. */
  centre(x, y) {
    this.#place(this.scale, this.width / 2 - x * this.scale, this.height / 2 - y * this.scale);
  }

  /** Brings a point into sight, unless it is in sight. */
  reveal(x, y) {
    const [screenX, screenY] = this.toScreen(x, y);
    if (screenX < 0 || screenY < 0 || screenX > this.width || screenY > this.height) this.centre(x, y);
  }

  /** Converts a point of the content to [x, y] in CSS px of the element. */
  toScreen(x, y) {
    return [this.left + x * this.scale, this.top + y * this.scale];
  }

  /** Drops the gesture under way, and returns whether there was one that can be dropped. */
  cancel() {
    const gesture = this.#gesture;
    if (!gesture?.cancel) return false;
    gesture.cancel();
    this.#gesture = {}; // the rest of the drag does nothing
    return true;
  }

  /** Redraws one layer, or all, before the next frame. */
  redraw(only) {
    if (!this.#stale.size) requestAnimationFrame(() => this.#draw());
    for (const layer of only === undefined ? this.painters.keys() : [only]) this.#stale.add(layer);
  }

  #draw() {
    const layers = [...this.#stale];
    this.#stale.clear();
    for (const layer of layers) {
      const context = this.canvases[layer].getContext("2d");
      context.reset();
      context.scale(devicePixelRatio, devicePixelRatio);
      if (this.size && this.width) this.painters[layer](context, this);
    }
  }

  #place(scale, left, top) {
    const keep = (offset, room, extent) => (extent <= room ? (room - extent) / 2 : clamp(offset, room - extent, 0));
    this.scale = scale;
    this.left = keep(left, this.width, this.size.width * scale);
    this.top = keep(top, this.height, this.size.height * scale);
    this.redraw();
    this.moved?.();
  }

  #resize() {
    this.width = this.element.clientWidth;
    this.height = this.element.clientHeight;
    for (const canvas of this.canvases) {
      canvas.width = Math.round(this.width * devicePixelRatio);
      canvas.height = Math.round(this.height * devicePixelRatio);
    }
    if (this.fitted) this.fit();
    else if (this.width) this.zoom(1);
  }

  #locate(event) {
    const corner = this.element.getBoundingClientRect();
    const [screenX, screenY] = [event.clientX - corner.left, event.clientY - corner.top];
    return { screenX, screenY, x: (screenX - this.left) / this.scale, y: (screenY - this.top) / this.scale };
  }

  #down(event) {
    if (!this.size) return;
    const point = this.#locate(event);
    this.element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, point);
    this.#gesture?.cancel?.();
    const alone = this.#pointers.size === 1;
    this.#gesture = alone && event.button !== 1 ? this.begin?.(point, event) : null;
    this.pressed = alone && !this.#gesture ? point : null;
  }

  #move(event) {
    if (!this.size) return;
    const point = this.#locate(event);
    const before = this.#pointers.get(event.pointerId);
    this.hover?.(point, event);
    if (!before) return;
    this.#pointers.set(event.pointerId, point);
    if (this.#gesture) return this.#gesture.move?.(point);
    const apart = (a, b) => Math.hypot(a.screenX - b.screenX, a.screenY - b.screenY);
    if (this.pressed && apart(point, this.pressed) > DRAG_PIXELS) this.pressed = null;
    const fingers = this.#pointers.size;
    this.#place(
      this.scale,
      this.left + (point.screenX - before.screenX) / fingers,
      this.top + (point.screenY - before.screenY) / fingers,
    );
    const other = [...this.#pointers.values()].find((finger) => finger !== point);
    if (other)
      this.zoom(
        apart(point, other) / (apart(before, other) || 1),
        (point.screenX + other.screenX) / 2,
        (point.screenY + other.screenY) / 2,
      );
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId)) return;
    const finished = event.type === "pointerup";
    this.#gesture?.[finished ? "end" : "cancel"]?.();
    if (this.pressed && finished) this.tap?.(this.pressed, event);
    this.#gesture = this.pressed = null;
  }

  #wheel(event) {
    if (!this.size) return;
    event.preventDefault();
    const { screenX, screenY } = this.#locate(event);
    if (this.fitWidth() && !event.ctrlKey) this.#place(this.scale, this.left - event.deltaX, this.top - event.deltaY);
    else this.zoom(Math.exp(-event.deltaY / 400), screenX, screenY);
  }
}
