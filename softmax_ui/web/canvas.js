// A square to paint on with a mouse, pen or finger. Each stroke sends the whole picture as a PNG.

export default function ({ parentElement, data, setTriggerValue }) {
  let canvas = parentElement.querySelector("canvas");
  if (!canvas) {
    canvas = Object.assign(document.createElement("canvas"), { className: "sl-canvas" });
    Object.assign(canvas, { width: data.side, height: data.side, role: "img", ariaLabel: "Canvas" });
    parentElement.append(canvas);
    if (data.start) {
      const image = Object.assign(new Image(), { src: data.start });
      image.onload = () => canvas.getContext("2d").drawImage(image, 0, 0, data.side, data.side);
    }
  }
  const pen = canvas.getContext("2d");
  const paint = (event) => {
    const box = canvas.getBoundingClientRect();
    const to = [event.clientX - box.left, event.clientY - box.top].map((v) => (v * data.side) / box.width);
    Object.assign(pen, { lineCap: "round", lineWidth: data.brush * data.side, strokeStyle: data.colour });
    pen.globalCompositeOperation = data.erase ? "destination-out" : "source-over";
    pen.beginPath();
    pen.moveTo(...(canvas.last ?? to));
    pen.lineTo(to[0] + 0.01, to[1]); // a line of no length would leave no dot
    pen.stroke();
    canvas.last = to;
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    paint(event);
  };
  canvas.onpointermove = (event) => canvas.last && paint(event);
  canvas.onlostpointercapture = () => {
    canvas.last = null;
    setTriggerValue("event", canvas.toDataURL());
  };
}
