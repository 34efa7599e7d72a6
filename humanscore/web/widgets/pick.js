// Shows markup that the server has escaped, and reports clicks on its elements that have a data-pick.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector("div");
  if (root.markup !== data.markup) root.innerHTML = root.markup = data.markup;
  root.onclick = (event) => {
    const chosen = event.target.closest("[data-pick]");
    if (chosen) setTriggerValue("pick", chosen.dataset.pick);
  };
}
