// The tree of holders as a picture, in which area is size. It shows one fork at a time, and at last a holder's classes.
/* global names, find, element, fill, bytesText, shortFrame, revealBranch */
/* exported zoomTo */

const SMALLEST_TILE = 600; // square pixels

function nextFork(branch) {
  return branch.parent && branch.children.length === 1 && !branch.own.length ? nextFork(branch.children[0]) : branch;
}

// The root of a path often has no telling name, so a lone holder goes by its own.
function branchLabel(branch) {
  const name = names[branch.holders.length === 1 ? branch.holders[0].name : branch.step] || "";
  return name.replace(/^static /, "").replace(/[\w$.]+/g, shortFrame);
}

function tilesOf(jvm, focus) {
  const {survey} = jvm, rest = (label, bytes) => ({label, bytes, tone: "rest"});
  const ofClasses = holder => [
    ...holder.classes.map(([name, , bytes]) =>
      ({label: shortFrame(names[name]), title: names[name], bytes, tone: holder.verdict})),
    rest("other classes", holder.classes.reduce((left, [, , bytes]) => left - bytes, holder.counted))];
  return [
    ...focus.children.map(branch => ({label: branchLabel(branch), title: names[branch.step], bytes: branch.counted,
      tone: branch.verdict, branch})),
    ...focus.own.flatMap(ofClasses),
    ...focus.parent ? [] : [rest("smaller holders", survey.strong - focus.counted), rest("held only softly", survey.soft),
      rest("held only for finalizers", survey.finalizer)],
  ].filter(tile => tile.bytes > 0).sort((a, b) => b.bytes - a.bytes);
}

// Halves the tiles by weight, and the box along its longer side. Those too small to see share one tile.
function placeTiles(tiles, box) {
  const bytes = tiles.reduce((sum, tile) => sum + tile.bytes, 0);
  if (tiles.length < 2) return tiles.map(tile => ({...tile, ...box}));
  if (box.width * box.height * tiles[0].bytes / bytes < SMALLEST_TILE) {
    return [{label: `${tiles.length} smaller`, bytes, tone: "rest", ...box}];
  }
  let count = 1, first = tiles[0].bytes;
  while (count + 1 < tiles.length && first + tiles[count].bytes / 2 < bytes / 2) first += tiles[count++].bytes;
  const [start, side] = box.width > box.height ? ["left", "width"] : ["top", "height"], cut = box[side] * first / bytes;
  return [...placeTiles(tiles.slice(0, count), {...box, [side]: cut}),
    ...placeTiles(tiles.slice(count), {...box, [start]: box[start] + cut, [side]: box[side] - cut})];
}

function tileElement(jvm, tile) {
  const size = bytesText(tile.bytes), words = tile.label.split(/(?=[.$])/).flatMap(word => [word, element("wbr", {})]);
  const title = `${tile.title || tile.label}: ${size}`;
  const button = element("button", {className: `tile ${tile.tone}`, title, ariaLabel: title, disabled: !tile.branch,
    onclick: () => revealBranch(jvm, tile.branch).scrollIntoView({block: "nearest"})},
  element("span", {}, element("span", {}, words), element("b", {}, size)));
  for (const side of ["left", "top", "width", "height"]) button.style[side] = `${tile[side]}px`;
  return button;
}

// A name or a size is shown whole or not at all.
function dropCutText(map) {
  const isCut = ({clientWidth, clientHeight, firstChild}) =>
    firstChild.offsetWidth > clientWidth || firstChild.offsetHeight > clientHeight;
  for (let part = 0; part < 2; part++) {
    for (const tile of [...map.children].filter(isCut)) tile.firstChild.firstChild.remove();
  }
}

function trailTo(jvm, focus) {
  const stops = [];
  for (let branch = focus; branch; branch = branch.parent) {
    if (!branch.parent || nextFork(branch.parent) === branch.parent) stops.unshift(branch);
  }
  return stops.map((branch, i) => [i && " › ", element("button",
    {disabled: i + 1 === stops.length, onclick: () => revealBranch(jvm, branch)}, i ? branchLabel(branch) : "Whole heap")]);
}

function zoomTo(jvm, branch) {
  const map = find("#treemap"), tiles = tilesOf(jvm, nextFork(branch));
  jvm.zoomed = branch;
  fill(find("#trail"), trailTo(jvm, branch));
  fill(map, placeTiles(tiles, {left: 0, top: 0, width: map.clientWidth, height: map.clientHeight})
    .map(tile => tileElement(jvm, tile)), !tiles.length && "All of it is drawn under the holder that it shares with.");
  dropCutText(map);
}
