// What each key and button does.

import { SPEEDS } from "./playback.js";
import { CHOICES } from "./text.js";

const JUMP_SECONDS = 0.5;
const ZOOM_STEP = Math.SQRT2;
const PAN_STEP = 0.12;

export function commands(player) {
  const { playback, stage, panels, stored, root } = player;
  const jump = Math.round(JUMP_SECONDS * playback.fps);
  const changeSpeed = (by) => {
    playback.setSpeed(SPEEDS[SPEEDS.indexOf(playback.speed) + by] ?? playback.speed);
    stored.set("speed", playback.speed);
  };
  const browse = (by) => {
    if (panels.open !== "history") panels.toggle("history");
    player.revising = panels.voteBeside(player.revising, by);
  };
  return {
    ...Object.fromEntries(Object.keys(CHOICES).map((choice) => [choice, () => player.vote(choice)])),
    undo: () => player.undo(),
    skip: () => player.task?.state === "open" && player.skipDialog.open(),
    note: () => player.note.focus(),
    revisit: (id) => player.revisit(panels.task(id)),
    earlier: () => browse(1),
    later: () => browse(-1),
    resume: () => (player.revising = null),
    escape: () => (player.revising ? (player.revising = null) : panels.toggle(null)),
    guide: () => panels.toggle("guide"),
    history: () => panels.toggle("history"),
    more: () => panels.loadHistory(),
    close: () => panels.toggle(null),

    play: () => playback.toggle(),
    restart: () => playback.seek(0),
    back: () => playback.step(-1),
    forward: () => playback.step(1),
    rewind: () => playback.seek(playback.frame - jump),
    advance: () => playback.seek(playback.frame + jump),
    slower: () => changeSpeed(-1),
    faster: () => changeSpeed(1),
    loop: () => (playback.loop = !playback.loop),

    zoomIn: () => stage.zoomBy(ZOOM_STEP),
    zoomOut: () => stage.zoomBy(1 / ZOOM_STEP),
    zoomReset: () => stage.zoomBy(0),
    panLeft: () => stage.pan(-PAN_STEP, 0),
    panRight: () => stage.pan(PAN_STEP, 0),
    panUp: () => stage.pan(0, -PAN_STEP),
    panDown: () => stage.pan(0, PAN_STEP),
    fullscreen: () => (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen?.()),
  };
}
