// A flame graph, root at the top. A node's children are worked out only once it is wide enough to see.
/* global names, find, fill, countText, bytesText, shortFrame */
/* exported showFlame */

const FRAME_HEIGHT = 20, NARROWEST_FRAME = 1.5;
const TRUNK_FRAMES = 6; // of those that all stacks share, so many are in view at first

function flameNode(parent, name) {
  return {parent, name, depth: parent ? parent.depth + 1 : 0, sites: [], weight: 0, suspectWeight: 0};
}

function addToNode(node, site, weight) {
  node.sites.push(site);
  node.weight += weight;
  if (site.suspect) node.suspectWeight += weight;
}

function childrenOf(node, view) {
  if (node.children) return node.children;
  const byName = new Map();
  for (const site of node.sites) {
    const {path} = site;
    if (node.depth > path.length) continue;
    const position = view.classesFirst ? path.length - node.depth : node.depth;
    const name = position === path.length ? site.type : path[position];
    if (!byName.has(name)) byName.set(name, flameNode(node, name));
    addToNode(byName.get(name), site, site[view.weight]);
  }
  node.children = [...byName.values()].sort((a, b) => b.weight - a.weight);
  return node.children;
}

// The focus and its ancestors take the whole width. Children too narrow to see share one box with no node.
function layOut(focus, width, view) {
  const boxes = [], scale = width / focus.weight;
  for (let node = focus.parent; node; node = node.parent) boxes.push({node, depth: node.depth, x: 0, width});
  (function place(node, x) {
    boxes.push({node, depth: node.depth, x, width: node.weight * scale});
    let rest = 0;
    for (const child of childrenOf(node, view)) {
      if (child.weight * scale < NARROWEST_FRAME) {
        rest += child.weight * scale;
      } else {
        place(child, x);
        x += child.weight * scale;
      }
    }
    if (rest >= NARROWEST_FRAME) boxes.push({depth: node.depth + 1, x, width: rest});
  })(focus, 0);
  return boxes;
}

const nodeName = node => node.parent ? names[node.name] : "All";

function boxColour({node}) {
  if (!node) return "#d5d9e0";
  const lightness = 76 + (node.name || 0) * 7 % 9;
  if (node.suspectWeight > node.weight / 2) return `hsl(6, 85%, ${lightness}%)`;
  return node.suspectWeight ? `hsl(30, 80%, ${lightness}%)` : `hsl(212, 50%, ${lightness + 3}%)`;
}

function paint(canvas, boxes, width, focus) {
  const height = FRAME_HEIGHT * boxes.reduce((rows, box) => Math.max(rows, box.depth + 1), 0);
  const pen = Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio}).getContext("2d");
  canvas.style.height = `${height}px`;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const letterWidth = pen.measureText("n").width;
  for (const box of boxes) {
    pen.globalAlpha = box.depth < focus.depth ? 0.55 : 1;
    pen.fillStyle = boxColour(box);
    pen.fillRect(box.x, box.depth * FRAME_HEIGHT, box.width - 1, FRAME_HEIGHT - 1);
    const room = Math.floor((box.width - 8) / letterWidth);
    if (room < 4) continue;
    const whole = box.node ? nodeName(box.node) : "smaller ones", label = whole.length > room ? shortFrame(whole) : whole;
    pen.fillStyle = "#1c2230";
    pen.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label,
      box.x + 4, box.depth * FRAME_HEIGHT + 14, box.width - 8);
  }
}

function showFlame(sites) {
  const canvas = find("#flame canvas"), reset = find("#flame-reset"), status = find("#flame-status");
  const view = {weight: find("#flame-weight").value, classesFirst: find("#flame-order").value === "classes"};
  const root = flameNode(null);
  let focus, boxes;

  function describe(node) {
    const amount = view.weight === "bytes" ? bytesText(node.weight) : `${countText(node.weight)} objects`;
    fill(status, `${nodeName(node)}: ${amount}, ${(100 * node.weight / root.weight).toFixed(1)}%`);
  }

  function zoom(node) {
    const width = canvas.parentNode.clientWidth;
    focus = node;
    boxes = layOut(focus, width, view);
    paint(canvas, boxes, width, focus);
    reset.disabled = focus === root;
    describe(focus);
  }

  function nodeAt({offsetX, offsetY}) {
    const depth = Math.floor(offsetY / FRAME_HEIGHT);
    const hit = boxes.find(box => box.depth === depth && box.x <= offsetX && offsetX < box.x + box.width);
    return hit && hit.node || focus;
  }

  for (const site of sites) if (site[view.weight]) addToNode(root, site, site[view.weight]);
  canvas.hidden = reset.disabled = !root.weight;
  canvas.onclick = event => zoom(nodeAt(event));
  canvas.onpointermove = event => describe(nodeAt(event));
  canvas.onpointerleave = () => describe(focus);
  reset.onclick = () => zoom(root);
  if (!root.weight) return fill(status, "These sites hold nothing.");
  zoom(root);
  const trunk = boxes.filter(box => box.width > 0.95 * boxes[0].width);
  canvas.parentNode.scrollTop = (trunk.length - TRUNK_FRAMES) * FRAME_HEIGHT;
}
