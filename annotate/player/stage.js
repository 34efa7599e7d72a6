// The two panes: one picture cut in half, in this task's order, under one zoom.

const MAX_ZOOM = 6;
const DRAG_PIXELS = 5;
/** A pane can be judged if it is this many pixels high, with this share of it in the window. */
const LEAST_HEIGHT = 100;
const LEAST_SHOWN = 0.8;
/** How far down a pane the feet are, which the zoom keys keep in view. */
const FEET = 0.88;

export class Stage {
  /** Whether the panes hold a picture of the current task. */
  drawn = false;
  swapped = false;
  zoom = 1;
  #centre = [0.5, 0.5];
  #pointers = new Map();
  #dragged = 0;

  constructor(element, { onTap, onChange }) {
    Object.assign(this, { element, onTap, onChange });
    this.panes = [...element.querySelectorAll("canvas")].map(context);
    this.whole = context(document.createElement("canvas"));
    for (const { canvas } of this.panes) this.#listen(canvas.parentElement);
  }

  get visible() {
    const { top, bottom, height } = this.panes[0].canvas.parentElement.getBoundingClientRect();
    return height >= LEAST_HEIGHT && Math.min(bottom, innerHeight) - Math.max(top, 0) >= LEAST_SHOWN * height;
  }

  /** Start on a task. The zoom goes, so that nothing can happen out of sight. */
  begin(swapped) {
    Object.assign(this, { swapped, drawn: false });
    this.#look(1, 0.5, 0.5);
  }

  /** The video is read once for both panes: between two reads it could move on by a frame. */
  draw(video) {
    const [width, height] = [video.videoWidth / 2, video.videoHeight];
    if (this.whole.canvas.width !== 2 * width || this.whole.canvas.height !== height)
      this.#resize(width, height);
    this.whole.drawImage(video, 0, 0);
    this.panes.forEach((pane, index) =>
      pane.drawImage(this.whole.canvas, -width * (index ^ this.swapped), 0),
    );
    this.drawn = true;
  }

  /** Zoom by a factor, holding still the point at (x, y), given as shares of a pane. */
  zoomBy(factor, x = 0.5, y = FEET) {
    const zoom = Math.max(1, Math.min(MAX_ZOOM, this.zoom * factor));
    const shift = 1 / this.zoom - 1 / zoom;
    this.#look(zoom, this.#centre[0] + (x - 0.5) * shift, this.#centre[1] + (y - 0.5) * shift);
  }

  /** Move the view by shares of a pane. */
  pan(x, y) {
    this.#look(this.zoom, this.#centre[0] + x / this.zoom, this.#centre[1] + y / this.zoom);
  }

  #look(zoom, ...centre) {
    this.zoom = zoom < 1.001 ? 1 : zoom;
    const margin = 0.5 / this.zoom;
    this.#centre = centre.map((value) => Math.max(margin, Math.min(1 - margin, value)));
    const [x, y] = this.#centre.map((value) => (0.5 - value) * 100);
    for (const { canvas } of this.panes)
      canvas.style.transform = `scale(${this.zoom}) translate(${x}%, ${y}%)`;
    this.element.classList.toggle("zoomed", this.zoom > 1);
    this.onChange();
  }

  #resize(width, height) {
    Object.assign(this.whole.canvas, { width: 2 * width, height });
    for (const { canvas } of this.panes) Object.assign(canvas, { width, height });
    this.element.style.setProperty("--aspect", width / height);
  }

  #listen(pane) {
    const place = (event) => {
      const box = pane.getBoundingClientRect();
      return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    };
    pane.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), ...place(event));
    };
    pane.onpointerdown = (event) => {
      if (event.button) return;
      pane.setPointerCapture(event.pointerId);
      this.#dragged = this.#pointers.size ? Infinity : 0;
      this.#pointers.set(event.pointerId, place(event));
    };
    pane.onpointermove = (event) => this.#drag(event.pointerId, place(event), pane.clientWidth);
    pane.onpointerup = pane.onpointercancel = (event) => {
      const held = this.#pointers.delete(event.pointerId);
      if (held && event.type === "pointerup" && this.#dragged < DRAG_PIXELS) this.onTap();
    };
  }

  /** One pointer pans, and two pinch. */
  #drag(id, now, pixels) {
    const before = this.#pointers.get(id);
    if (!before) return;
    const other = [...this.#pointers].find(([otherId]) => otherId !== id)?.[1];
    if (other) this.zoomBy(distance(now, other) / distance(before, other), ...other);
    else this.pan(before[0] - now[0], before[1] - now[1]);
    this.#dragged += distance(now, before) * pixels;
    this.#pointers.set(id, now);
  }
}

function context(canvas) {
  return canvas.getContext("2d", { alpha: false });
}

function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]) || 1e-6;
}
