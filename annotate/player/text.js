// What the page says.

export const CHOICES = { left: "Left", right: "Right", both_good: "Both good", both_bad: "Both bad" };

/** For each stage at which a person gets no pairs: a title and a line of advice. */
export const ENDINGS = {
  finished: ["You have finished", "Thank you. All your answers are saved."],
  screened: [
    "Thank you for trying",
    "Your answers on the qualification differed from those that this study needs, so it ends here for you.",
  ],
  early: ["The study has all the answers it needs", "Thank you. There are no more pairs, so you are done."],
  displaced: [
    "Your place went to someone else",
    "You were away for a long time. Your answers are saved, and you can go on here if a place comes free.",
  ],
  excluded: [
    "Your part in this study has ended",
    "The researcher has stopped using your answers, so there is no need to go on. Ask them if this is a mistake.",
  ],
  withdrawn: [
    "You have withdrawn",
    "Your answers will not be used. You can also ask the researcher to erase your id and notes.",
  ],
};

/** For each state with nothing to watch: a title and a line of advice. */
export const COVERS = {
  ...ENDINGS,
  loading: ["Loading…", ""],
  rendering: ["This video is being drawn", "It will start by itself."],
  broken: ["This video does not play", "It will be fetched again. If no video plays, try another browser."],
  offline: [
    "Waiting for the server",
    "Your answers are kept in this browser, and will be sent when it is back.",
  ],
  empty: ["Nothing left for you just now", "Thank you. If more pairs come, they will appear here."],
  "signed-out": [
    "You are signed out",
    "Open your link again, or ask for a new one. Answers not yet saved are kept in this browser.",
  ],
};

export const SKIP_ADVICE = { rendering: " If it never does, skip the pair.", broken: " Or skip the pair." };
export const FIRST_PAIRS = "Add rollouts on the Rollouts page, and then pairs on Progress.";
export const QUESTIONS = {
  withdraw:
    "Withdraw from this study? You get no more pairs and no completion code, and your answers are not used.",
  recruitSignOut: "Sign out? You can come back only with a new link from the researcher.",
  unsentSignOut:
    "Some answers are not saved yet. They are sent when you next sign in with this browser. Sign out?",
};

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function answerOf({ choice }) {
  return CHOICES[choice] ?? "Skipped";
}

/** What the server did with an answer. `task` is as it was before a vote or skip, or as it is after an undo. */
export function outcome(task, answer, refusal) {
  const pair = task.opening ? "That pair" : `Pair ${task.turn}`;
  if (refusal) return `${pair} ${answer.do === "undo" ? "stays as it is" : "was not saved"}. ${refusal}`;
  if (task.opening) return "";
  if (answer.do === "undo")
    return `Undone: pair ${task.turn}${task.label ? `, back to ${answerOf(task)}` : ""}`;
  if (!task.label) return `${pair}: ${answerOf(answer)}`;
  if (answerOf(task) !== answerOf(answer)) return `${pair}: changed to ${answerOf(answer)}`;
  return `${pair}: ${task.note === answer.note ? `still ${answerOf(task)}` : "note saved"}`;
}

/** The line under the answers. */
export function prompt({ state, task, picked, playback, needed, waited }) {
  if (state === "hidden") return "The videos must be in view. Enlarge the window, or scroll to them.";
  if (state !== "watching" && state !== "ready") return "";
  const pair = picked === task.id ? `Pair ${task.turn}. ` : "";
  const seconds = Math.ceil((needed - waited) / playback.fps / playback.speed);
  if (task.choice) return `${pair}You chose ${answerOf(task)}. Choose again to change it.`;
  if (seconds > 0)
    return `${pair}${playback.playing ? "Watch" : "Play"} it through first: ${seconds} s to go`;
  return (
    pair +
    (task.label ? "You skipped it. Choose to answer after all." : "Which robot follows the motion better?")
  );
}

/** The verdict on a practice pair. */
export function explanation({ better, why, number, of }, tried) {
  const next = number === of ? " Next comes a short qualification, with no explanations." : "";
  return [`${tried === better ? "Correct" : "Not quite"}: the ${better} robot is better.`, why + next];
}
