// Counts over time. A point is [seconds, value, the highest value since the previous point].
/* global names, find, element, fill, countText, bytesText, durationText, shortFrame, viaText */
/* exported showCharts */

const CURVE_COLOURS = ["#d1495b", "#2b7bd6", "#e09112", "#1f9e89", "#9061d4", "#a5734b",
  "#d660b0", "#6f9c1f", "#19a7c9", "#5c62d6", "#b5a11c", "#e0703a"];
const PLOT = {left: 64, right: 16, top: 8, bottom: 150, height: 184};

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

function valueAt(points, seconds) {
  const next = points.findIndex(point => point[0] > seconds);
  if (next <= 0) return next ? points[points.length - 1][1] : 0;
  const [[from, before], [until, after]] = [points[next - 1], points[next]];
  return Math.round(before + (after - before) * (seconds - from) / (until - from));
}

// Each site's band lies on those before it, so that equal sites do not hide each other.
function stacked(curves) {
  const times = [...new Set(curves.flatMap(curve => curve.points.map(point => point[0])))].sort((a, b) => a - b);
  let top = times.map(seconds => [seconds, 0, 0]);
  return curves.map(({points, colour}) => {
    const bottom = top;
    top = bottom.map(([seconds, below]) => [seconds, below + valueAt(points, seconds), 0]);
    return {colour, points: [...top, ...bottom.slice().reverse()]};
  });
}

// A peak's own time is not kept, so it is drawn half way between its neighbours.
function outline(points, x, y) {
  return points.map(([seconds, value, peak], i) => {
    const hasPeak = i > 0 && peak > Math.max(value, points[i - 1][1]);
    return `${hasPeak ? `${x((points[i - 1][0] + seconds) / 2)},${y(peak)} ` : ""}${x(seconds)},${y(value)}`;
  }).join(" ");
}

// One mark at each reading by which the running count had risen.
function collectionMarks(points, className, height, x) {
  return points.filter((point, i) => point[1] > (i ? points[i - 1][1] : 0)).map(([seconds]) =>
    shape("line", {class: className, x1: x(seconds), x2: x(seconds), y1: PLOT.bottom + 3, y2: PLOT.bottom + 3 + height}));
}

function drawChart(box, jvm, curves, valueText) {
  const width = box.clientWidth, right = width - PLOT.right, duration = Math.max(jvm.duration, 0.1);
  const totals = curves.filter(curve => curve.isTotal), bands = stacked(curves.filter(curve => !curve.isTotal));
  const highest = Math.max(1, ...[...totals, ...bands].flatMap(curve => curve.points.flatMap(point => point.slice(1))));
  const step = Math.max(1, roundStep(highest / 4)), ceiling = Math.ceil(highest / step) * step;
  const x = seconds => PLOT.left + (right - PLOT.left) * seconds / duration;
  const y = value => PLOT.bottom - (PLOT.bottom - PLOT.top) * value / ceiling;
  const cursor = shape("line", {class: "cursor", y1: PLOT.top, y2: PLOT.bottom, visibility: "hidden"});
  const area = ({points}) => `${x(points[0][0])},${y(0)} ${outline(points, x, y)} ${x(points.slice(-1)[0][0])},${y(0)}`;
  const plot = shape("svg", {viewBox: `0 0 ${width} ${PLOT.height}`, role: "img"},
    multiples(step, ceiling).flatMap(value => [
      shape("line", {class: "grid", x1: PLOT.left, x2: right, y1: y(value), y2: y(value)}),
      shape("text", {x: PLOT.left - 6, y: y(value) + 4, "text-anchor": "end"}, valueText(value))]),
    multiples(timeStep(duration * 80 / Math.max(width - PLOT.left, 80)), duration).map(seconds =>
      shape("text", {x: x(seconds), y: PLOT.bottom + 28, "text-anchor": "middle"}, durationText(seconds))),
    collectionMarks(jvm.collectionPoints, "collection", 6, x),
    collectionMarks(jvm.oldCollectionPoints, "old-collection", 12, x),
    totals.map(total => shape("polygon", {class: "area", points: area(total)})),
    bands.map(({points, colour}) => shape("polygon", {class: "band", fill: colour, points: outline(points, x, y)})),
    totals.map(({points, colour}) => shape("polyline", {class: "curve", stroke: colour, points: outline(points, x, y)})),
    cursor);
  const legend = element("div", {});

  function showValues(seconds) {
    const caption = `At ${durationText(Math.min(seconds, duration))}. Ticks mark collections, heavy ticks old ones.`;
    fill(legend, curves.map(({points, colour, label}) => {
      const swatch = element("i", {});
      swatch.style.background = colour;
      return element("div", {className: "legend"}, swatch, element("span", {title: label}, label),
        element("b", {}, valueText(valueAt(points, seconds))));
    }), element("small", {}, caption));
  }

  plot.onpointermove = event => {
    const share = (event.clientX - plot.getBoundingClientRect().left - PLOT.left) / (right - PLOT.left);
    const seconds = duration * Math.min(Math.max(share, 0), 1);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(seconds));
    cursor.setAttribute("visibility", "visible");
    showValues(seconds);
  };
  plot.onpointerleave = () => {
    cursor.setAttribute("visibility", "hidden");
    showValues(Infinity);
  };
  showValues(Infinity);
  fill(box, plot, legend);
}

function curveLabel(site) {
  const [type, line] = [site.type, site.line].map(name => shortFrame(names[name] || ""));
  return `#${site.rank} ${type}${line && ` at ${line}`}${viaText(site)}`;
}

function showCharts(jvm) {
  const charted = [...new Set([...jvm.queue.curves, ...jvm.curves].map(curve => jvm.sites[curve.site]))];
  const ofSite = ({site, points}) =>
    ({points, colour: CURVE_COLOURS[charted.indexOf(jvm.sites[site])], label: curveLabel(jvm.sites[site])});
  const total = {points: jvm.queue.points, colour: "#8a93a3", label: "The whole queue", isTotal: true};
  const draw = (box, curves, valueText, excuse) =>
    curves.length ? drawChart(box, jvm, curves, valueText) : fill(box, element("p", {className: "empty"}, excuse));

  draw(find("#queue-chart > div"), total.points.length ? [total, ...jvm.queue.curves.map(ofSite)] : [], countText,
    "The queue could not be read.");
  draw(find("#live-chart > div"), jvm.curves.map(ofSite), bytesText, "No site held more than a few objects at once.");
}
