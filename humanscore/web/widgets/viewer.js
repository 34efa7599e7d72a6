// A pair's video with frame steps and zoom, made of the labelling player's own parts.
const player = (name) => import(new URL(`/desk/player/${name}.js`, location.href).href);
const KEYS = { " ": "play", ArrowLeft: "back", ArrowRight: "forward", "+": "in", "=": "in", "-": "out" };

async function start(figure, { fps, frames }) {
  const [{ Playback, SPEEDS }, { Stage }] = await Promise.all([player("playback"), player("stage")]);
  const find = (selector) => figure.querySelector(selector);
  let [playback, stage] = [];
  const show = () => {
    if (!playback || !stage) return;
    find("input").value = figure.dataset.frame = playback.frame;
    find("output").textContent = `Frame ${playback.frame + 1} of ${frames}`;
    find('[data-do="play"]').textContent = playback.playing ? "Pause" : "Play";
    find('[data-do="speed"]').textContent = `${playback.speed}× speed`;
    figure.dataset.zoom = stage.zoom;
  };
  stage = new Stage(find(".hs-stage"), { onTap: () => playback.toggle(), onChange: show });
  playback = new Playback(fps, { onPicture: (video) => stage.draw(video), onChange: show });
  const actions = {
    play: () => playback.toggle(),
    back: () => playback.step(-1),
    forward: () => playback.step(1),
    speed: () => playback.setSpeed(SPEEDS.at(SPEEDS.indexOf(playback.speed) - 1)),
    in: () => stage.zoomBy(1.5),
    out: () => stage.zoomBy(1 / 1.5),
  };
  figure.onclick = (event) => actions[event.target.dataset.do]?.();
  figure.onkeydown = (event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || (event.key === " " && event.target !== figure)) return;
    event.preventDefault();
    actions[KEYS[event.key]]();
  };
  find("input").oninput = (event) => playback.step(event.target.valueAsNumber - playback.frame);
  // The page must still scroll under the pointer, so the wheel zooms only once the viewer has the focus.
  figure.addEventListener("wheel", (event) => figure.matches(":focus-within") || event.stopPropagation(), true);
  playback.show({ video: find("video"), seen: new Uint8Array(frames) });
  return playback;
}

export default function ({ data, parentElement }) {
  const root = parentElement.querySelector("div");
  if (!root.playback) {
    root.innerHTML = data.markup;
    root.playback = start(root.firstChild, data);
  }
  root.querySelectorAll("figcaption span").forEach((span, index) => (span.textContent = data.captions[index]));
  return () => root.playback.then((playback) => playback.show(null));
}
