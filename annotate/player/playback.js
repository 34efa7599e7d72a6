// Playing one clip by frames, and keeping count of the frames that were really shown.

export const SPEEDS = [0.25, 0.5, 1, 1.5, 2];

export class Playback {
  clip = null;
  speed = 1;
  loop = true;
  /** The frame on the screen, or the one on its way there while paused. */
  frame = 0;
  /** Whether the person wants it to play. The video itself also stops at its end, and in a hidden tab. */
  playing = false;
  #counted = 0;
  #abort = null;

  /** `onPicture` is called with the video when it has a new picture, and `onChange` when anything else moves. */
  constructor(fps, { onPicture, onChange, canSee = () => true }) {
    Object.assign(this, { fps, onPicture, onChange, canSee });
  }

  get frames() {
    return this.clip?.seen.length ?? 0;
  }

  get seenFrames() {
    return this.clip?.seen.reduce((sum, seen) => sum + seen, 0) ?? 0;
  }

  /** Play a loaded clip from its start, or nothing. */
  show(clip) {
    this.#abort?.abort();
    this.clip?.video.pause();
    this.clip = clip;
    this.playing = false;
    this.frame = this.#counted = 0;
    if (!clip) return;
    this.#abort = new AbortController();
    this.#listen(clip.video, this.#abort.signal);
    clip.video.playbackRate = this.speed;
    const fresh = clip.video.currentTime === 0;
    if (!fresh) this.seek(0);
    this.play();
    if (fresh) this.#picture();
  }

  play() {
    if (!this.clip) return;
    if (this.frame === this.frames - 1) this.seek(0);
    const { clip } = this;
    this.playing = true;
    if (document.hidden) return;
    clip.video.play().catch((error) => {
      if (error.name !== "AbortError" && clip === this.clip) this.playing = false; // It needs a tap.
      this.onChange();
    });
  }

  /** Hold a playing video while its tab is hidden. */
  suspend(hidden) {
    if (!this.playing) return;
    if (hidden) this.clip.video.pause();
    else this.play();
  }

  pause() {
    if (!this.playing) return;
    this.step(0);
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  /** Go to the middle of a frame, since at its edge a browser may show either neighbour. */
  seek(frame) {
    if (!this.clip) return;
    this.#count();
    this.frame = this.#counted = this.#inClip(frame);
    this.clip.video.currentTime = (this.frame + 0.5) / this.fps;
    this.onChange();
  }

  step(frames) {
    this.playing = false;
    this.clip?.video.pause();
    this.seek(this.frame + frames);
  }

  setSpeed(speed) {
    this.speed = speed;
    if (this.clip) this.clip.video.playbackRate = speed;
    this.onChange();
  }

  #listen(video, signal) {
    const on = (name, action) => video.addEventListener(name, action, { signal });
    on("loadeddata", () => this.#picture());
    on("seeking", () => (this.frame = this.#counted = this.#frameAt(video.currentTime)));
    on("seeked", () => this.#picture());
    on("timeupdate", () => this.#count());
    on("ended", () => this.#ended());
    on("play", () => this.onChange());
    on("pause", () => {
      if (video.paused && !video.ended && !document.hidden) this.playing = false; // A call, or a media key.
      this.onChange();
    });
    const presented = (_, { mediaTime }) => {
      if (signal.aborted) return;
      video.requestVideoFrameCallback(presented);
      if (!video.paused && !video.seeking) this.frame = this.#frameAt(mediaTime + 0.5 / this.fps);
      this.#picture();
    };
    video.requestVideoFrameCallback(presented);
  }

  #picture() {
    const { video } = this.clip;
    if (video.readyState < video.HAVE_CURRENT_DATA) return;
    this.#count();
    this.onPicture(video);
    this.onChange();
  }

  #ended() {
    if (!this.clip.video.ended) return;
    this.#count();
    this.frame = this.frames - 1;
    if (this.playing && this.loop) this.play();
    else this.pause(); // It seeks, since a busy browser may have dropped the last frames.
    this.onChange();
  }

  /** Mark what played since the last count. A seek restarts the count, so what it jumps over stays unseen. */
  #count() {
    const { video, seen } = this.clip;
    if (video.seeking || video.readyState < video.HAVE_CURRENT_DATA) return;
    const now = video.ended ? this.frames - 1 : this.#frameAt(video.currentTime);
    if (seen.subarray(this.#counted, now + 1).includes(0) && this.canSee())
      seen.fill(1, this.#counted, now + 1);
    this.#counted = now;
  }

  #frameAt(seconds) {
    return this.#inClip(Math.floor(seconds * this.fps));
  }

  #inClip(frame) {
    return Math.max(0, Math.min(this.frames - 1, frame));
  }
}
