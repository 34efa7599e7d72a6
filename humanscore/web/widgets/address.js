// Writes the page's choices into the address, and reports the address when the browser changes it.
let last = {};

export default function ({ data, setTriggerValue }) {
  const here = () => location.pathname === data.path;
  const report = () => here() && setTriggerValue("query", location.search.slice(1));
  const address = data.path + (data.query && `?${data.query}`);
  // After a restart, Streamlit tells the server the address that the page was opened with.
  if (last.path === data.path && last.tab !== data.tab && last.query !== data.query && location.search) report();
  else if (here()) history[data.steps > last.steps ? "pushState" : "replaceState"](null, "", address);
  last = data;
  window.onpopstate = report;
}
