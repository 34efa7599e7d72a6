// The videos of the next few pairs, each fetched whole and decoded ahead, so that the next starts at once.

const RETRY_MS = 700;
const BROKEN_RETRY_MS = 4000;
/** A fetch is given up once no byte has come for this long, however slow the connection may be. */
const STALLED_MS = 15_000;

async function download(url, signal) {
  const attempt = new AbortController();
  const stop = () => attempt.abort();
  signal.addEventListener("abort", stop);
  let stalled = setTimeout(stop, STALLED_MS);
  try {
    const response = await fetch(url, { signal: attempt.signal });
    const [reader, parts] = [response.body.getReader(), []];
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      clearTimeout(stalled);
      stalled = setTimeout(stop, STALLED_MS);
      parts.push(part.value);
    }
    return { status: response.status, file: new Blob(parts, { type: "video/mp4" }) };
  } finally {
    clearTimeout(stalled);
    signal.removeEventListener("abort", stop);
  }
}

/** One task's video. `status` is loading, rendering, offline, broken or loaded. */
class Clip {
  status = "loading";
  #abort = new AbortController();
  #retry = null;

  constructor(task, container, onChange) {
    Object.assign(this, { id: task.id, onChange });
    /** Which frames this person has had on the screen. */
    this.seen = new Uint8Array(task.frames);
    this.video = Object.assign(document.createElement("video"), {
      muted: true,
      playsInline: true,
      preload: "auto",
    });
    this.video.disablePictureInPicture = this.video.disableRemotePlayback = true;
    const { signal } = this.#abort;
    this.video.addEventListener("loadedmetadata", () => this.#become("loaded"), { signal });
    this.video.addEventListener("error", () => this.#again("broken", BROKEN_RETRY_MS), { signal });
    container.append(this.video);
    this.#fetch();
  }

  /** Give back the file and the decoder, which a browser would otherwise keep. */
  close() {
    this.#abort.abort();
    clearTimeout(this.#retry);
    URL.revokeObjectURL(this.video.src);
    this.video.removeAttribute("src");
    this.video.load();
    this.video.remove();
  }

  async #fetch() {
    try {
      const { status, file } = await download(`/desk/video/${this.id}`, this.#abort.signal);
      if (status !== 200) return this.#again(status === 202 ? "rendering" : "offline");
      if (this.#abort.signal.aborted) return;
      URL.revokeObjectURL(this.video.src);
      this.video.src = URL.createObjectURL(file);
    } catch {
      this.#again("offline");
    }
  }

  #again(status, delay = RETRY_MS) {
    if (this.#abort.signal.aborted) return;
    this.#retry = setTimeout(() => this.#fetch(), delay);
    this.#become(status);
  }

  #become(status) {
    if (status === this.status) return;
    this.status = status;
    this.onChange();
  }
}

export class VideoCache {
  #videos = new Map();

  constructor(container, onChange) {
    Object.assign(this, { container, onChange });
  }

  get(task) {
    if (!this.#videos.has(task.id)) this.#videos.set(task.id, new Clip(task, this.container, this.onChange));
    return this.#videos.get(task.id);
  }

  /** Have a task's video fetched again when it is next needed. */
  forget(id) {
    this.#videos.get(id)?.close();
    this.#videos.delete(id);
  }

  /** Fetch these tasks' videos, keep those of `spare` that are already here, and release the rest. */
  hold(tasks, spare = []) {
    const wanted = new Set([...tasks, ...spare].map((task) => task.id));
    for (const id of this.#videos.keys()) if (!wanted.has(id)) this.forget(id);
    for (const task of tasks) this.get(task);
  }
}
