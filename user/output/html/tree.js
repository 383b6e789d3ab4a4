// Holders as a tree of their paths. A branch is one step, and its rows are made when it first opens.
/* global names, find, element, fill, badge, link, offerMore, countText, bytesText, groupBy, siteLabel */
/* global classTable, zoomTo */
/* exported growTree, showTree, revealBranch */

const FIRST_ROOTS = 8, MORE_ROOTS = 50, FEEDERS_SHOWN = 5, CLASSES_SHOWN = 4;

// What holders share is in the `bytes` of each, but in the `counted` of one only.
function growTree(holders, parent = null, step = undefined) {
  const depth = parent ? parent.depth + 1 : 0, counted = holders.reduce((sum, holder) => sum + holder.counted, 0);
  const branch = {parent, step, depth, holders, counted, own: holders.filter(({path}) => path.length === depth),
    verdict: ["leak", "unconfirmed"].find(worst => holders.some(({verdict}) => verdict === worst)) || "ok",
    bytes: holders.reduce((most, holder) => Math.max(most, holder.bytes), counted)};
  for (const holder of branch.own) holder.branch = branch;
  branch.children = groupBy(holders.filter(({path}) => path.length > depth), ({path}) => path[depth])
    .map(([next, group]) => growTree(group, branch, next));
  return branch;
}

function feederList(jvm, holder) {
  const feeders = holder.feeders.slice().sort((a, b) => b.site.suspect - a.site.suspect || b.bytes - a.bytes);
  const left = feeders.length - FEEDERS_SHOWN;
  return element("div", {className: "feeders"}, element("small", {}, "Fed during the trace by"),
    element("table", {className: "amounts"}, feeders.slice(0, FEEDERS_SHOWN).map(({site, bytes}) => element("tr", {},
      element("td", {className: "number"}, bytes && `${site.estimated ? "~" : ""}${bytesText(bytes)}`),
      element("td", {}, link(jvm, "site", site.rank, siteLabel(site))),
      element("td", {}, badge(names[site.verdict]))))),
    left > 0 && element("small", {}, `and ${countText(left)} more`));
}

function holderDetails(jvm, holder) {
  const isShared = holder.shared > holder.bytes / 100, other = jvm.survey.holders[holder.sharesWith - 1];
  return element("div", {className: "holder"},
    element("p", {}, element("b", {}, `H${holder.rank}`), ` retains ${bytesText(holder.retained)} of the heap`,
      holder.entries && ` in ${countText(holder.entries)} entries`,
      isShared && [`, and shares ${bytesText(holder.shared)} with `,
        other ? link(jvm, "holder", other.rank, `H${other.rank}`) : "smaller holders"],
      holder.growth && `. It grows by ${bytesText(holder.growth)} a minute`,
      holder.doubt !== undefined && `, but ${names[holder.doubt]}`, "."),
    holder.feeders.length && feederList(jvm, holder),
    holder.classes.length && classTable(holder.classes.slice(0, CLASSES_SHOWN)));
}

// It opens along the path, as far as the next fork.
function openBranch(jvm, branch) {
  if (branch.element.children.length === 1) {
    branch.element.append(...branch.own.map(holder => holderDetails(jvm, holder)),
      ...branch.children.map(child => branchElement(jvm, child)));
  }
  branch.element.open = true;
  if (branch.children.length === 1 && !branch.own.length) openBranch(jvm, branch.children[0]);
}

function branchElement(jvm, branch) {
  const [first] = branch.holders, isNews = !branch.parent.parent || branch.parent.holders.length > branch.holders.length;
  const onclick = event => {
    if (branch.element.open) return;
    event.preventDefault();
    openBranch(jvm, branch);
  };
  branch.element = element("details", {className: "branch"}, element("summary", {onclick},
    element("code", {}, names[branch.step]),
    isNews && [branch.verdict !== "ok" && badge(branch.verdict),
      element("small", {}, branch.holders.length > 1 ? `${branch.holders.length} holders` : `H${first.rank}`),
      element("b", {}, bytesText(branch.bytes))]));
  return branch.element;
}

function showRoots(jvm, count) {
  const roots = jvm.tree.children, shown = find("#tree").children.length;
  find("#tree").append(...roots.slice(shown, count).map(root => branchElement(jvm, root)));
  offerMore(find("#more-holders"), roots.length - Math.max(count, shown), () => showRoots(jvm, count + MORE_ROOTS));
}

function openPathTo(jvm, branch) {
  if (branch.parent.parent) openPathTo(jvm, branch.parent);
  else if (jvm.tree.children.indexOf(branch) >= find("#tree").children.length) {
    showRoots(jvm, jvm.tree.children.indexOf(branch) + 1);
  }
  openBranch(jvm, branch);
}

// Returns its element.
function revealBranch(jvm, branch) {
  for (const chosen of document.querySelectorAll(".branch.chosen")) chosen.classList.remove("chosen");
  zoomTo(jvm, branch);
  if (!branch.parent) return find("#tree");
  openPathTo(jvm, branch);
  branch.element.classList.add("chosen");
  return branch.element;
}

function showTree(jvm) {
  const leading = jvm.survey.holders[jvm.untraced ? 0 : (jvm.findings[0] || {}).holder - 1];
  fill(find("#tree"));
  showRoots(jvm, FIRST_ROOTS);
  if (leading && leading.path.length) openPathTo(jvm, leading.branch);
  zoomTo(jvm, jvm.tree);
}
