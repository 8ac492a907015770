"use strict";
(() => {
  // These are drawn at once, so that a short page prints whole. The rest exist only near the screen.
  const ALWAYS_DRAWN = 12;
  const CONFIG = {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
  };
  const shared = JSON.parse(document.getElementById("history")?.textContent ?? "{}");
  const plots = [...document.querySelectorAll(".plot")];
  const drawn = new Set();

  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

  function theme() {
    const axis = { gridcolor: colour("--rule"), zeroline: false, automargin: true };
    return {
      layout: {
        paper_bgcolor: colour("--paper"),
        plot_bgcolor: colour("--paper"),
        font: { color: colour("--ink"), family: "system-ui, sans-serif", size: 13 },
        hoverlabel: { bgcolor: colour("--paper"), font: { color: colour("--ink") } },
        margin: { l: 70, r: 20, t: 36, b: 30 },
        showlegend: true,
        legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom" },
        xaxis: { ...axis, title: { standoff: 8 } },
        yaxis: { ...axis, title: { standoff: 8 }, exponentformat: "power" },
      },
    };
  }

  function addNights(trace) {
    const nights = trace.nights.map((position) => shared.nights[position]);
    trace.x = nights.map((night) => night?.date ?? null);
    if (trace.hoverinfo !== "skip") {
      trace.text = nights.map((night) => night.text);
      trace.customdata = nights.map((night) => night.commit);
      trace.hoverinfo = "y+text";
    }
  }

  function openCommit(event) {
    const commit = encodeURIComponent(event.points[0].customdata);
    window.open(shared.commitUrl + commit, "_blank", "noreferrer");
  }

  async function draw(plot) {
    drawn.add(plot);
    const paint = (key, value) => (key.endsWith("color") ? colour(value) : value);
    const { data, layout } = JSON.parse(plot.nextElementSibling.textContent, paint);
    data.filter((trace) => trace.nights).forEach(addNights);
    await Plotly.newPlot(plot, data, { ...layout, template: theme() }, CONFIG);
    if (shared.commitUrl && drawn.has(plot)) plot.on("plotly_click", openCommit);
  }

  const always = new Set(plots.slice(0, ALWAYS_DRAWN));
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting && !drawn.has(target)) draw(target);
        if (!isIntersecting && !always.has(target) && drawn.delete(target)) Plotly.purge(target);
      }
    },
    { rootMargin: "600px" },
  );
  always.forEach(draw);
  plots.forEach((plot) => watcher.observe(plot));

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    // A hidden plot has no width to be drawn in, so it waits until it is seen.
    for (const plot of [...drawn]) plot.offsetParent ? draw(plot) : drawn.delete(plot);
  });

  document.getElementById("search")?.addEventListener("input", (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    for (const element of document.querySelectorAll("[data-name]")) {
      const name = element.dataset.name.toLowerCase();
      element.hidden = !words.every((word) => name.includes(word));
    }
    const { rows } = document.querySelector("tbody");
    const shown = [...rows].filter((row) => !row.hidden).length;
    document.getElementById("matches").value = `${shown} of ${rows.length}`;
  });
})();
