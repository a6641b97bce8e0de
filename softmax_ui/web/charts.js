// Draws Plotly figures, and redraws them in place when Python sends new ones.

function loadPlotly(url) {
  window.softmaxPlotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => reject((window.softmaxPlotly = null));
    document.head.append(script);
  });
  return window.softmaxPlotly;
}

const CONFIG = {
  displaylogo: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  showTips: false,
};

function draw(Plotly, row) {
  const style = getComputedStyle(row);
  const font = { color: style.getPropertyValue("--st-text-color"), family: style.fontFamily };
  const hoverlabel = { bgcolor: style.getPropertyValue("--st-background-color"), font };
  row.figures.forEach((figure, index) => {
    const plot = row.children[index];
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    const wanted = JSON.stringify([figure, size, font]);
    if (!size.width || plot.shown === wanted) return;
    plot.shown = wanted;
    const { data, layout } = structuredClone(figure); // Plotly writes into what it is given
    const modebar = { bgcolor: "transparent", color: "gray", activecolor: font.color };
    Plotly.react(plot, data, { ...layout, ...size, font, hoverlabel, modebar }, CONFIG);
  });
}

export default function ({ parentElement, data }) {
  let row = parentElement.querySelector(".sl-charts");
  if (!row) {
    row = parentElement.appendChild(document.createElement("div"));
    row.className = "sl-charts";
    // At most one drawing a frame, of the newest figures, however fast they arrive.
    row.redraw = async () => {
      const Plotly = await loadPlotly(data.plotly);
      cancelAnimationFrame(row.frame);
      row.frame = requestAnimationFrame(() => draw(Plotly, row));
    };
    new ResizeObserver(row.redraw).observe(row);
  }
  while (row.children.length > data.figures.length) row.lastChild.remove();
  while (row.children.length < data.figures.length) row.append(document.createElement("div"));
  data.figures.forEach((figure, index) => {
    row.children[index].role = "figure";
    row.children[index].ariaLabel = figure.layout.meta;
    row.children[index].style.height = `${data.height}px`;
  });
  row.figures = data.figures;
  row.redraw();
  // No clean-up function: Streamlit would also call it when one update overtakes another.
}
