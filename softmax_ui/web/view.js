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
  if (root.shown !== data.html) {
    root.shown = data.html;
    const template = Object.assign(document.createElement("template"), { innerHTML: data.html });
    morph(root, template.content);
  }
  root.onclick = (event) => {
    const button = event.target.closest("button");
    if (button) setTriggerValue("event", button.value);
  };
}
