// Shows the table of columns, which Python makes, and sends each change of a menu or a text box.

export default function ({ parentElement, data, setTriggerValue }) {
  const root =
    parentElement.querySelector(".sl-schema") ??
    parentElement.appendChild(Object.assign(document.createElement("div"), { className: "sl-view sl-schema" }));
  if (root.shown !== data.edits + data.html) {
    root.shown = data.edits + data.html;
    const focused = root.contains(document.activeElement) && document.activeElement.dataset.name;
    root.onchange = null; // a text box that is replaced while it has the focus reports a change
    root.innerHTML = `<style>${data.css}</style>${data.html}`;
    if (focused) root.querySelector(`[data-name="${focused}"]`)?.focus();
  }
  root.onchange = ({ target }) => setTriggerValue("event", { name: target.dataset.name, value: target.value });
}
