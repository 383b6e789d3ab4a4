// Amounts over time. A curve is a list of [seconds, value].
/* global element, fill, durationText */
/* exported drawChart, valueAt */

const PLOT = {left: 70, right: 20, top: 20, bottom: 160, height: 182};

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, ...children);
}

function roundStep(least) {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * [1, 2, 5, 10].find(factor => unit * factor >= least);
}

function timeStep(least) {
  const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];
  return steps.find(step => step >= least) || 86400 * roundStep(least / 86400);
}

function multiples(step, limit) {
  return Array.from({length: Math.floor(limit / step) + 1}, (_, i) => i * step);
}

function valueAt(curve, seconds) {
  const next = curve.findIndex(point => point[0] > seconds);
  if (next <= 0) return curve[next ? curve.length - 1 : 0][1];
  const [[from, before], [until, after]] = [curve[next - 1], curve[next]];
  return Math.round(before + (after - before) * (seconds - from) / (until - from));
}

// Each band lies on those before it, so that equal ones do not hide each other.
function stacked(bands) {
  const times = [...new Set(bands.flatMap(({curve}) => curve.map(point => point[0])))].sort((a, b) => a - b);
  let top = times.map(seconds => [seconds, 0]);
  return bands.map(({curve, colour}) => {
    const bottom = top;
    top = bottom.map(([seconds, below]) => [seconds, below + (seconds < curve[0][0] ? 0 : valueAt(curve, seconds))]);
    return {colour, outline: [...top, ...bottom.slice().reverse()]};
  });
}

function legend(rows, seconds, valueText) {
  return rows.map(({curve, colour, label}) => {
    const swatch = element("i", {});
    swatch.style.background = colour || "";
    return element("div", {className: "legend"}, swatch, element("span", {}, label),
      element("small", {}, `at ${durationText(Math.min(seconds, curve[curve.length - 1][0]))}`),
      element("b", {}, valueText(valueAt(curve, seconds))));
  });
}

// `total` and each of `bands` has a curve and a label. `limit` has a value and a label, and `end`, the point at which a
// forecast meets it, has seconds and a label.
function drawChart(box, {duration, valueText, total, bands = [], limit, end, ranOutAt}) {
  const width = box.clientWidth, right = width - PLOT.right, span = Math.max(end ? end.seconds : duration, 0.1);
  const layers = stacked(bands), curve = total ? total.curve : [];
  const highest = Math.max(1, limit ? limit.value : 0,
    ...[...curve, ...layers.flatMap(layer => layer.outline)].map(point => point[1]));
  const step = Math.max(1, roundStep(highest / 5)), ceiling = limit ? highest : Math.ceil(highest / step) * step;
  const x = seconds => PLOT.left + (right - PLOT.left) * Math.min(seconds / span, 1);
  const y = value => PLOT.bottom - (PLOT.bottom - PLOT.top) * value / ceiling;
  const points = list => list.map(([seconds, value]) => `${x(seconds)},${y(value)}`).join(" ");
  const upright = (className, seconds) =>
    shape("line", {class: className, x1: x(seconds), x2: x(seconds), y1: PLOT.top, y2: PLOT.bottom});
  const level = (className, value) =>
    shape("line", {class: className, x1: PLOT.left, x2: right, y1: y(value), y2: y(value)});
  const label = (className, left, top, anchor, text) =>
    shape("text", {class: className, x: left, y: top, "text-anchor": anchor}, text);
  const beside = (className, seconds, top, text) =>
    label(className, x(seconds) + (seconds > span / 2 ? -5 : 5), top, seconds > span / 2 ? "end" : "start", text);
  const cursor = shape("g", {}), values = element("div", {}), last = curve[curve.length - 1];
  const plot = shape("svg", {viewBox: `0 0 ${width} ${PLOT.height}`, role: "img"},
    multiples(step, ceiling).map(value => [level("grid", value),
      label("", PLOT.left - 6, y(value) + 4, "end", valueText(value).replace(".0 ", " ").replace(/,000,000$/, "M"))]),
    multiples(timeStep(span * 80 / Math.max(width - PLOT.left, 80)), span).map(seconds =>
      label("", x(seconds), PLOT.bottom + 16, x(seconds) > right - 10 ? "end" : "middle", durationText(seconds))),
    layers.map(({outline, colour}) => shape("polygon", {class: "band", fill: colour, points: points(outline)})),
    total && [shape("polygon", {class: "area", points: points([[curve[0][0], 0], ...curve, [last[0], 0]])}),
      shape("polyline", {class: "curve", points: points(curve)})],
    limit && [level("limit", limit.value), label("alarm", PLOT.left, PLOT.top - 6, "start", limit.label)],
    end && [shape("polyline", {class: "forecast", points: points([last, [end.seconds, limit.value]])}),
      upright("now", duration), beside("", duration, PLOT.top + 14, "end of trace"),
      label("alarm", right, PLOT.top - 6, "end", end.label)],
    ranOutAt && [upright("ran-out", ranOutAt), beside("alarm", ranOutAt, PLOT.bottom - 6, "OutOfMemoryError")],
    cursor);
  const showValues = seconds => fill(values, legend(total ? [total, ...bands] : bands, seconds, valueText));

  plot.onpointermove = event => {
    const share = (event.clientX - plot.getBoundingClientRect().left - PLOT.left) / (right - PLOT.left);
    const seconds = Math.min(Math.max(span * share, 0), duration);
    fill(cursor, upright("cursor", seconds), beside("", seconds, PLOT.top + 28, durationText(seconds)));
    showValues(seconds);
  };
  plot.onpointerleave = () => {
    fill(cursor);
    showValues(Infinity);
  };
  showValues(Infinity);
  box.append(plot, values);
}
