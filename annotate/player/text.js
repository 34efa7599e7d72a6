// What the page says.

export const CHOICES = { left: "Left", right: "Right", both_good: "Both good", both_bad: "Both bad" };

/** For each state with nothing to watch: a title and a line of advice. */
export const COVERS = {
  loading: ["Loading…", ""],
  rendering: ["This video is being drawn", "It will start by itself. If it never does, skip the pair."],
  broken: ["This video does not play", "It will be fetched again. If it stays like this, skip the pair."],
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

export const FIRST_PAIRS = "To add pairs, run “humanscore add ROLLOUTS” and then “humanscore pair”.";

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function answerOf(task) {
  return task.state === "skipped" ? "Skipped" : CHOICES[task.choice];
}
