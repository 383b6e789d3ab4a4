// Unpacks a JVM's data, wires the views together and follows the links between them.
/* global names, jvms, find, fill, countText, isSuspect, groupBy, showVerdict, showNotes, showFindings, showAccounts */
/* global showSurvey, growTree, revealBranch, zoomTo, showTable, matchingSites, revealSite, showFlame */

let shownJvm, foundSites;

// Sites that share a line are each labelled with the caller that finally tells them from the rest.
function nameCallers(sites, distance) {
  const callers = groupBy(sites, site => site.path[site.lineDepth - distance]);
  for (const [caller, group] of callers) {
    if (caller === undefined) continue;
    if (distance && callers.length > 1) {
      for (const site of group) Object.assign(site, {via: caller, viaDepth: site.lineDepth - distance});
    }
    if (group.length > 1) nameCallers(group, distance + 1);
  }
}

function unpackSites(jvm) {
  jvm.sites = jvm.sites.map((packed, i) => {
    const site = Object.assign({rank: i + 1, live: 0, queued: 0, freed: 0, unknown: 0, bytes: 0, growth: 0}, packed);
    const held = site.live + site.queued;
    site.behindBlocker = jvm.blocked && site.queued > 0 && !site.blocker;
    const created = held + (site.young || 0) + site.freed + site.unknown;
    if (site.nominal) site.bytes = site.growth = 0;
    return Object.assign(site, {held, created, suspect: isSuspect(names[site.verdict]), holders: []});
  });
  let path = [];
  for (const [index, shared, ...frames] of jvm.stacks) {
    const site = jvm.sites[index];
    site.path = path = path.slice(0, shared).concat(frames);
    site.lineDepth = path.lastIndexOf(site.line);
  }
  nameCallers(jvm.sites, 0);
  jvm.stacks = null;
}

// A handle is in no survey, but a finding knows the holder of the objects that stand for it.
function unpackHolders(jvm) {
  const {holders} = jvm.survey;

  function join(site, holder, bytes) {
    if (!site || !holder || site.holders.includes(holder)) return;
    site.holders[holder.rank === site.holder ? "unshift" : "push"](holder);
    holder.feeders.push({site, bytes: Math.min(bytes, holder.bytes)});
  }

  holders.forEach((holder, i) => Object.assign(holder,
    {rank: i + 1, bytes: holder.retained + holder.shared, feeders: [], verdict: jvm.untraced ? "ok" : holder.verdict}));
  for (const site of jvm.sites) for (const [rank, bytes] of site.keepings || []) join(site, holders[rank - 1], bytes);
  for (const {site, holder, verdict} of jvm.findings.filter(finding => finding.holder)) {
    join(jvm.sites[site - 1], holders[holder - 1], 0);
    if (verdict === "leak") holders[holder - 1].verdict = verdict;
  }
  jvm.tree = growTree(holders);
}

function search(words) {
  const {sites} = shownJvm;
  find("#search").value = words;
  foundSites = matchingSites(sites, words);
  fill(find("#matches"), foundSites.length < sites.length && `${countText(foundSites.length)} of `, countText(sites.length));
  showTable(shownJvm, foundSites);
  showFlame(foundSites);
}

function showJvm(jvm) {
  shownJvm = jvm;
  if (jvm.stacks) unpackSites(jvm);
  if (jvm.survey && !jvm.tree) unpackHolders(jvm);
  const name = names[jvm.survey && jvm.survey.dump] || `${names[jvm.program] || "JVM"} (pid ${jvm.pid})`;
  document.title = `${name} · jleakbpf`;
  find("#sites").hidden = !jvm.sites.length;
  find("#flame").hidden = !jvm.sites.some(site => site.held);
  const countsMatter = jvm.verdict === "backlog" || jvm.sites.some(site => site.suspect && site.nominal);
  find("#flame-weight").value = countsMatter || !jvm.sites.some(site => site.bytes) ? "held" : "bytes";
  showVerdict(jvm);
  showFindings(jvm);
  showAccounts(jvm);
  showSurvey(jvm);
  showNotes(jvm);
  search("");
}

// An address ends in #site-3 or #holder-1, and with several JVMs in #jvm-2 or #jvm-2/site-3.
function follow() {
  const target = Object.fromEntries(location.hash.slice(1).split("/").map(part => part.split("-")));
  const jvm = jvms[target.jvm - 1] || jvms.find(({verdict}) => isSuspect(verdict)) || jvms[0];
  if (jvm !== shownJvm) showJvm(jvm);
  const site = jvm.sites[target.site - 1], holder = jvm.survey && jvm.survey.holders[target.holder - 1];
  if (site) {
    search("");
    revealSite(jvm, site);
  } else if (holder) {
    revealBranch(jvm, holder.branch).scrollIntoView({block: "center"});
  }
}

function redraw() {
  showAccounts(shownJvm);
  if (shownJvm.zoomed) zoomTo(shownJvm, shownJvm.zoomed);
  showFlame(foundSites);
}

find("main").hidden = false;
if (jvms.length) {
  let width = innerWidth;
  find("#search").oninput = event => search(event.target.value);
  find("#flame-weight").onchange = find("#flame-order").onchange = () => showFlame(foundSites);
  window.onhashchange = follow;
  document.onclick = event => {
    const anchor = event.target.closest("a");
    if (anchor && anchor.hash === location.hash) follow();
  };
  window.onresize = () => {
    if (width !== innerWidth) redraw();
    width = innerWidth;
  };
  follow();
} else {
  fill(find("main"), fill(find("#verdict"), fill(find("h1"), "No JVM was traced.")));
}
