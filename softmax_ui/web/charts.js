// Draws Plotly figures, and redraws them in place when Python sends new ones.

function loadPlotly(url) {
  window.softmaxPlotly ??= new Promise((resolve) => {
    const src = new URL(url, performance.getEntriesByType("navigation")[0].name); // as first opened
    const script = Object.assign(document.createElement("script"), { src });
    // A proxy may answer with a page of its own, which also counts as loaded.
    script.onload = script.onerror = () => {
      document.body.classList.toggle("sl-no-plotly", !window.Plotly);
      if (!window.Plotly) window.softmaxPlotly = null; // so that the next chart tries again
      resolve(window.Plotly);
    };
    // Running it freezes the page for a moment, so let the controls be drawn first.
    (window.requestIdleCallback ?? setTimeout)(() => document.head.append(script));
  });
  return window.softmaxPlotly;
}

const AXES = ["xaxis", "yaxis"];

function resetZoom(plot) {
  [plot.zoom, plot.shown] = [{}, null];
  plot.parentElement.redraw();
}

function configFor(Plotly) {
  const reset = { name: "reset", title: "Reset axes", icon: Plotly.Icons.home, click: resetZoom };
  return (configFor.made ??= {
    displaylogo: false,
    doubleClick: false, // Plotly would go back to the axes of the first figure that it drew
    modeBarButtons: [["toImage", reset]],
    showTips: false,
    typesetMath: false,
  });
}

// The axes are the figure's own, but for a zoom. That lasts while the figure has the same subject:
// its `uirevision` if it has one (a run that is growing), and otherwise its data.
function draw(Plotly, plot, figure, look) {
  const { data, layout } = structuredClone(figure); // Plotly writes into what it is given
  const subject = JSON.stringify([layout.uirevision ?? data, AXES.map((a) => layout[a].type)]);
  if (plot.subject !== subject) [plot.subject, plot.zoom] = [subject, {}];
  plot.drawings = (plot.drawings ?? 0) + 1;
  for (const axis of AXES) Object.assign(layout[axis], plot.zoom[axis], { uirevision: plot.drawings });
  Plotly.react(plot, data, { ...layout, ...look }, configFor(Plotly));
  if (plot.drawings > 1) return;
  plot.on("plotly_doubleclick", () => setTimeout(resetZoom, 0, plot));
  // On a live chart, the feed is told which epoch is pointed at.
  const point = (epoch) => plot.dataset.feed && window.softmaxLive.send(plot.dataset.feed, `point ${epoch}`);
  plot.on("plotly_hover", ({ points }) => plot.layout.hovermode === "x unified" && point(points[0].x));
  plot.onpointerleave = ({ pointerType }) => pointerType === "mouse" && point("");
  plot.on("plotly_relayout", (change) => {
    for (const axis of AXES) {
      if (!Object.keys(change).some((key) => key.startsWith(`${axis}.range`))) continue;
      plot.zoom[axis] = { range: [...plot.layout[axis].range], autorange: false };
    }
  });
}

// One chart to a frame, in turn, so that the first shows at once and clicks never wait long.
function drawNext(Plotly, row) {
  const style = getComputedStyle(row);
  const font = { color: style.getPropertyValue("--st-text-color"), family: style.fontFamily };
  const hoverlabel = { bgcolor: style.getPropertyValue("--st-background-color"), font, namelength: -1 };
  const modebar = { bgcolor: "transparent", color: "gray", activecolor: font.color };
  row.frame = null;
  for (let turn = 0; turn < row.figures.length; turn++) {
    const index = (row.next + turn) % row.figures.length;
    const [figure, plot] = [row.figures[index], row.children[index]];
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    const wanted = JSON.stringify([figure, size, font]);
    if (!size.width || plot.shown === wanted) continue;
    [plot.shown, row.next] = [wanted, index + 1];
    draw(Plotly, plot, figure, { ...size, font, hoverlabel, modebar });
    // A frame's callbacks run before it is painted, so the timer is what lets this chart show.
    row.frame = requestAnimationFrame(() => setTimeout(drawNext, 0, Plotly, row));
    return;
  }
  row.next = 0;
  row.waiting.splice(0).forEach((resolve) => resolve());
}

export default function ({ parentElement, data }) {
  let row = parentElement.querySelector(".sl-charts");
  if (!row) {
    row = parentElement.appendChild(document.createElement("div"));
    row.className = "sl-charts";
    Object.assign(row, { next: 0, waiting: [], figures: [] });
    // Resolves once every figure is drawn.
    row.redraw = async () => {
      const Plotly = await loadPlotly(data.plotly);
      if (!Plotly) return;
      await new Promise((resolve) => {
        row.waiting.push(resolve);
        if (!row.frame) drawNext(Plotly, row);
      });
    };
    // Plotly would take a swipe for a zoom. A tap still reaches it, as a click.
    row.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true });
    new ResizeObserver(row.redraw).observe(row);
  }
  row.show = (figures) => {
    while (row.children.length > figures.length) row.lastChild.remove();
    while (row.children.length < figures.length) row.append(document.createElement("div"));
    figures.forEach((figure, index) => {
      Object.assign(row.children[index], { role: "figure", ariaLabel: figure.layout.meta });
      Object.assign(row.children[index].style, { height: `${data.height}px`, contain: "strict" });
      row.children[index].dataset.feed = data.part ?? "";
    });
    row.figures = figures;
    return row.redraw();
  };
  row.style.minHeight = `${data.height}px`;
  row.dataset.part = data.part ?? ""; // by which live.js finds it
  row.show(data.figures ?? window.softmaxParts?.[data.part] ?? []);
  // No clean-up function: Streamlit would also call it when one update overtakes another.
}
