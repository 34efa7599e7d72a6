// Streamlit's way in. It runs again on each rerun and change of theme, and the player must outlive those.
export default function ({ parentElement, data }) {
  const root = parentElement.querySelector(".player");
  root.player ??= import(new URL("/desk/player/player.js", location.href).href).then(
    ({ Player }) => new Player(root, data),
  );
  root.player.catch(() => {
    root.querySelector(".cover").textContent = "The player could not be loaded. Reload the page.";
  });
  return () => root.player.then((player) => player.close());
}
