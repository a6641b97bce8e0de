// Shows HTML made in Python, changing only what differs, so that focus stays and images don't blink.

function morph(old, wanted) {
  [...wanted.childNodes].forEach((node, index) => {
    const current = old.childNodes[index];
    if (!current) old.append(node.cloneNode(true));
    else if (current.nodeName !== node.nodeName) current.replaceWith(node.cloneNode(true));
    else if (node.nodeType === Node.TEXT_NODE) current.data = node.data;
    else {
      for (const name of current.getAttributeNames()) {
        if (!node.hasAttribute(name)) current.removeAttribute(name);
      }
      for (const { name, value } of node.attributes) {
        if (current.getAttribute(name) !== value) current.setAttribute(name, value);
      }
      morph(current, node);
    }
  });
  while (old.childNodes.length > wanted.childNodes.length) old.lastChild.remove();
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root =
    parentElement.querySelector(".sl-view") ??
    parentElement.appendChild(Object.assign(document.createElement("div"), { className: "sl-view" }));
  root.show = (html) => {
    if (root.shown === html) return;
    root.shown = html;
    morph(root, Object.assign(document.createElement("template"), { innerHTML: html }).content);
  };
  root.dataset.part = data.part ?? ""; // by which live.js finds it
  root.show(data.html ?? window.softmaxParts?.[data.part] ?? "");
  root.onclick = (event) => {
    const button = event.target.closest("button");
    // The second click of a pair must not hit what has taken the button's place, as Reset does Stop's.
    if (!button || (event.detail > 1 && data.commands && button.value !== root.clicked)) return;
    root.clicked = button.value;
    if (data.commands) window.softmaxLive.send(data.part, button.value);
    else setTriggerValue("event", button.value);
  };
}
