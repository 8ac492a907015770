"use strict";
// Plotly's data and layout for these rows of the overview, in a plot of that width.
const overviewOf = (() => {
  // A change this many times the smallest regression goes to the edge, so that it flattens no other.
  const OFF_THE_SCALE = 10;
  const FONT_PIXELS = 12;
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `${FONT_PIXELS}px system-ui, sans-serif`;

  // Plotly reads tags and entities in every text that it draws.
  const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  // Cut in the middle, since long names tend to differ at their ends.
  function fitted(before, name, width) {
    const letters = [...name];
    const cut = (count) =>
      count >= letters.length
        ? before + name
        : `${before}${letters.slice(0, count / 3).join("")}…${letters.slice((-2 * count) / 3).join("")}`;
    let count = Math.min(letters.length, 300);
    while (count > 6 && ruler.measureText(cut(count)).width > width) count -= 1;
    return plain(cut(count));
  }

  function scale(rows) {
    const regressions = rows.filter((row) => row.verdict === "regressed");
    const reach = OFF_THE_SCALE * Math.min(...regressions.map((row) => Math.abs(row.estimate)));
    const ends = rows.flatMap((row) => [row.estimate, row.low, row.high, row.threshold]);
    const known = [0, ...ends.filter((end) => end !== null && Math.abs(end) <= reach)];
    const [least, most] = [Math.min(...known), Math.max(...known)];
    const margin = (most - least) / 15 || 1;
    return [least - margin, most + margin];
  }

  // Separate lines as one trace.
  function strokes(name, paths, line) {
    const corners = paths.flatMap((path) => [...path, [null, null]]);
    const [x, y] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
    return { name, x, y, line, mode: "lines", hoverinfo: "skip" };
  }

  function markers(rows, [left, right], width) {
    const traces = new Map();
    rows.forEach((row, at) => {
      const x = Math.min(Math.max(row.estimate, left), right);
      const arrow = x === row.estimate ? null : `arrow-${x === left ? "left" : "right"}`;
      const name = arrow ? "off the scale" : row.verdict;
      const marker = { symbol: arrow ?? row.symbol, color: row.color, size: 11 };
      const key = JSON.stringify([name, marker]);
      const empty = { name, marker, mode: "markers", hoverinfo: "text", x: [], y: [], text: [], customdata: [] };
      const trace = traces.get(key) ?? traces.set(key, empty).get(key);
      const words = [row.verdict, row.change, row.bounds].filter(Boolean).join(", ");
      trace.x.push(x);
      trace.y.push(at);
      trace.text.push(`${fitted("", row.name, width / 2)}<br>${words}`);
      trace.customdata.push(row.link);
    });
    return [...traces.values()];
  }

  // Above the bars, since beside them a phone has room for only one of the two.
  // They hang on the frame, so a zoom leaves them in place.
  function names(rows, width) {
    return rows.map((row, at) => ({
      text: fitted(`${row.change} `, row.name, width - FONT_PIXELS),
      font: { size: FONT_PIXELS },
      ...{ xref: "paper", x: 0, xanchor: "left", y: at - 0.42, showarrow: false, borderpad: 0 },
      captureevents: Boolean(row.link),
      name: row.link ?? undefined,
    }));
  }

  return (rows, width, colour) => {
    const [left, right] = scale(rows);
    const bars = rows.map((row, at) => [[row.low ?? left, at], [row.high ?? right, at]]);
    const limits = rows.flatMap(({ threshold }, at) =>
      threshold === null ? [] : [[[threshold, at - 0.2], [threshold, at + 0.3]]],
    );
    const across = { range: [left, right], ticksuffix: "%", tickformat: "+,~g", side: "top" };
    return {
      data: [
        strokes("threshold", limits, { color: colour("--worse"), dash: "3px,3px", width: 1 }),
        strokes("likely range", bars, { color: colour("--ink") }),
        ...markers(rows, [left, right], width),
      ],
      layout: {
        xaxis: { ...across, zeroline: true, zerolinecolor: colour("--faint") },
        yaxis: { range: [Math.max(1, rows.length) - 0.5, -0.75], visible: false, fixedrange: true },
        annotations: names(rows, width),
        legend: { yref: "container", y: 0, yanchor: "bottom" },
        margin: { l: 0, r: 0, t: 48 },
      },
    };
  };
})();
