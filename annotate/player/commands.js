// What each key and button does.

import { SPEEDS } from "./playback.js";
import { request } from "./requests.js";
import { CHOICES, QUESTIONS } from "./text.js";

const JUMP_SECONDS = 0.5;
const ZOOM_STEP = Math.SQRT2;
const PAN_STEP = 0.12;

export function commands(player) {
  const { playback, stage, panels, tasks, stored, root } = player;
  const jump = Math.round(JUMP_SECONDS * playback.fps);
  const changeSpeed = (by) => {
    playback.setSpeed(SPEEDS[SPEEDS.indexOf(playback.speed) + by] ?? playback.speed);
    stored.set("speed", playback.speed);
  };
  const browse = (by) => {
    if (panels.open !== "history" && !panels.wouldCover) panels.toggle("history");
    player.picked = panels.answerBeside(player.picked, by);
  };
  const signOut = async () => {
    const question = tasks.unsent.length
      ? QUESTIONS.unsentSignOut
      : tasks.view?.quota && QUESTIONS.recruitSignOut;
    if (question && !confirm(question)) return;
    const response = await request("signout", { method: "POST" }).catch(() => null);
    if (response?.ok || response?.status === 401) location.assign("/");
    else player.display.tell("You are still signed in: the server cannot be reached.", true);
  };
  return {
    ...Object.fromEntries(Object.keys(CHOICES).map((choice) => [choice, () => player.vote(choice)])),
    next: () => player.next(),
    undo: () => player.undo(),
    skip: () => player.canSkip && player.skipDialog.open(),
    note: () => player.note.field.focus(),
    revisit: (id) => {
      player.picked = id;
      if (panels.covering) panels.toggle(null);
    },
    earlier: () => browse(1),
    later: () => browse(-1),
    resume: () => (player.picked = null),
    escape: () => (player.task?.label && !panels.covering ? (player.picked = null) : panels.toggle(null)),
    guide: () => panels.toggle("guide"),
    readGuide: () => panels.showGuide(),
    history: () => panels.toggle("history"),
    more: () => tasks.loadHistory(true),
    close: () => panels.toggle(null),
    signOut,
    withdraw: () => confirm(QUESTIONS.withdraw) && tasks.withdraw(),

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
    fullscreen: () =>
      document.fullscreenEnabled &&
      (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen()),
  };
}
