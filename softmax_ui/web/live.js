// Keeps a WebSocket to our live route, and hands each part of a frame to the component that shows it.

function connect(live) {
  const url = new URL(live.url, performance.getEntriesByType("navigation")[0].name); // as first opened
  url.protocol = location.protocol.replace("http", "ws");
  const socket = (live.socket = new WebSocket(url));
  socket.onmessage = async (message) => {
    live.hasWorked = true;
    document.body.classList.remove("sl-offline");
    await Promise.allSettled(Object.entries(JSON.parse(message.data)).map(([id, part]) => show(live, id, part)));
    socket.send("drawn");
  };
  socket.onclose = ({ code }) => {
    if (live.socket !== socket) return;
    // The server no longer knows this tab. A rerun would start from Streamlit's stale copy of the URL.
    if (code === 4404 && live.hasWorked) return location.reload();
    document.body.classList.add("sl-offline");
    setTimeout(() => live.socket === socket && connect(live), 500);
  };
}

function show(live, id, part) {
  const [feed, key] = id.split("/");
  if (key === "rerun") return live.rerun();
  if (key === "query") return document.querySelector(`[data-part^="${feed}/"]`) && setQuery(part);
  window.softmaxParts[id] = part; // for a component that is not on the page yet
  return document.querySelector(`[data-part="${id}"]`)?.show(part);
}

// A null value takes its parameter out of the URL.
function setQuery(values) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(values)) {
    value === null ? url.searchParams.delete(name) : url.searchParams.set(name, value);
  }
  history.replaceState(history.state, "", url);
}

export default function ({ data, setTriggerValue }) {
  window.softmaxParts ??= {};
  const live = (window.softmaxLive ??= {});
  live.rerun = () => setTriggerValue("event", Date.now());
  live.send = async (id, command) => {
    // A setting that was just changed goes by Streamlit's socket, and must arrive first.
    while (document.querySelector("[data-test-script-state]:not([data-test-script-state=notRunning])")) {
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    if (live.socket.readyState === WebSocket.OPEN) live.socket.send(`${id.split("/")[0]}/${command}`);
  };
  if (live.url !== data.url) { // a restarted server has a new session, and so a new address
    live.socket?.close();
    live.url = data.url;
    connect(live);
  }
}
