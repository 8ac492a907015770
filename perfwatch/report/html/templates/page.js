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
  let overview = null;
  const search = document.getElementById("search");
  // Under a finger a drag has to scroll the page, not zoom the picture.
  const dragmode = matchMedia("(any-pointer: coarse)").matches ? false : "zoom";

  const matches = (name) =>
    search.value.toLowerCase().split(/\s+/).every((word) => name.toLowerCase().includes(word));

  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

  function theme() {
    const axis = { gridcolor: colour("--rule"), zeroline: false, automargin: true };
    return {
      layout: {
        paper_bgcolor: colour("--paper"),
        plot_bgcolor: colour("--paper"),
        font: { color: colour("--ink"), family: "system-ui, sans-serif", size: 13 },
        hoverlabel: { bgcolor: colour("--paper"), font: { color: colour("--ink") } },
        margin: { l: innerWidth > 640 ? 70 : 0, r: 20, t: 36, b: 30 },
        showlegend: true,
        dragmode,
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
      trace.customdata = trace.nights;
    }
  }

  // The first rows that match the search.
  function searchedOverview(plot, { rows, sizes }) {
    const kept = rows.filter((row) => matches(row.name)).slice(0, sizes.most);
    plot.style.height = `${sizes.frame + sizes.row * Math.max(1, kept.length)}px`;
    overview = { plot, width: plot.clientWidth };
    return overviewOf(kept, plot.clientWidth, colour);
  }

  function describeNight(plot, { customdata, y }) {
    const { commit, details } = shared.nights[customdata];
    const name = document.createElement(shared.commitUrl ? "a" : "code");
    name.textContent = commit.slice(0, 10);
    if (shared.commitUrl) {
      Object.assign(name, { href: shared.commitUrl + encodeURIComponent(commit), rel: "noreferrer" });
    }
    const level = `${Number(y.toPrecision(4))} ${plot.layout.unit}`.trim();
    plot.closest("section").querySelector(".picked").replaceChildren(name, `: ${level}, ${details}`);
  }

  function pick(plot, point) {
    if (shared.nights) describeNight(plot, point);
    else goTo(point.customdata);
  }

  function goTo(id) {
    if (!id) return;
    location.hash = id;
    // The browser does nothing if the address has not changed.
    document.getElementById(id).scrollIntoView();
  }

  function makeScalable(plot) {
    for (const svg of plot.querySelectorAll(".main-svg")) {
      const [width, height] = ["width", "height"].map((name) => svg.getAttribute(name));
      svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
      svg.setAttribute("preserveAspectRatio", "xMinYMin");
      plot.style.setProperty("--shape", `${width} / ${height}`);
    }
  }

  async function draw(plot) {
    drawn.add(plot);
    const paint = (key, value) => (key.endsWith("color") ? colour(value) : value);
    const figure = JSON.parse(plot.nextElementSibling.textContent, paint);
    const { data, layout } = figure.layout.rows ? searchedOverview(plot, figure.layout) : figure;
    data.filter((trace) => trace.nights).forEach(addNights);
    plot.classList.add("drawn");
    await Plotly.newPlot(plot, data, { ...layout, template: theme() }, CONFIG);
    if (!drawn.has(plot)) return;
    makeScalable(plot);
    plot.on("plotly_afterplot", () => makeScalable(plot));
    // Or a click within 50 ms of a move goes to the point that the mouse has left, or to none.
    plot.onpointerdown = () => Plotly.Fx.unhover(plot);
    plot.on("plotly_click", (event) => pick(plot, event.points[0]));
    plot.on("plotly_clickannotation", (event) => goTo(event.annotation.name));
  }

  function forget(plot) {
    drawn.delete(plot);
    plot.classList.remove("drawn");
    Plotly.purge(plot);
  }

  const always = new Set(plots.slice(0, ALWAYS_DRAWN));
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting && !drawn.has(target)) draw(target);
        if (!isIntersecting && !always.has(target) && drawn.has(target)) forget(target);
      }
    },
    { rootMargin: "600px" },
  );
  always.forEach(draw);
  plots.forEach((plot) => watcher.observe(plot));

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    // A hidden plot has no width to be drawn in, so it waits until it is seen.
    for (const plot of [...drawn]) plot.offsetParent ? draw(plot) : forget(plot);
  });
  // The names are cut to the width.
  addEventListener("resize", () => {
    if (overview && overview.width !== overview.plot.clientWidth) draw(overview.plot);
  });
  addEventListener("beforeprint", () => {
    const found = plots.filter((plot) => plot.offsetParent).slice(0, ALWAYS_DRAWN);
    found.filter((plot) => !drawn.has(plot)).forEach(draw);
  });

  function filter() {
    for (const element of document.querySelectorAll("[data-name]")) {
      element.hidden = !matches(element.dataset.name);
    }
    const { rows } = document.querySelector("tr[data-name]").parentElement;
    const shown = [...rows].filter((row) => !row.hidden).length;
    document.getElementById("matches").value = `${shown} of ${rows.length}`;
    if (overview) draw(overview.plot);
  }

  search?.addEventListener("input", filter);
  // Back brings the text again, but only after this event, and without one of its own.
  addEventListener("pageshow", () => setTimeout(() => search?.value && filter()));
})();
