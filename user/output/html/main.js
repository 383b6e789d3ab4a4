// Unpacks a JVM's sites and wires the views together.
/* global names, jvms, find, fill, countText, showVerdicts, showOverview, showCharts, showTable */
/* global matchingSites, showFlame, showSurvey, showHolders */

const FEW_HOLDERS = 3;
const isSuspect = ({verdict}) => ["backlog", "leak"].includes(names[verdict]);

function groupBy(sites, keyOf) {
  const groups = new Map();
  for (const site of sites) {
    if (!groups.has(keyOf(site))) groups.set(keyOf(site), []);
    groups.get(keyOf(site)).push(site);
  }
  return [...groups];
}

// Sites that share a line are each labelled with the caller that finally tells them from the rest.
function nameCallers(sites, distance) {
  const callers = groupBy(sites, site => site.path[site.lineDepth - distance]);
  for (const [caller, group] of callers) {
    if (caller === undefined) continue;
    if (distance && callers.length > 1) for (const site of group) site.via = caller;
    if (group.length > 1) nameCallers(group, distance + 1);
  }
}

function unpack(jvm) {
  jvm.sites = jvm.sites.map((packed, i) => {
    const site = Object.assign({rank: i + 1, live: 0, queued: 0, freed: 0, unknown: 0, bytes: 0, growth: 0}, packed);
    const held = site.live + site.queued;
    site.behindBlocker = jvm.queue.activity === "stuck" && site.queued > 0 && !site.blocker;
    const created = held + (site.young || 0) + site.freed + site.unknown;
    return Object.assign(site, {held, created, suspect: isSuspect(site)});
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

function showUntraced(jvm) {
  document.title = `${jvm.survey.dump || names[jvm.program] || "JVM"} · jleakbpf`;
  showSurvey(jvm);
  showFlame(jvm.slices);
  find("#flame-weight").onchange = find("#flame-order").onchange = window.onresize = () => showFlame(jvm.slices);
}

function showTrace(jvm) {
  let sites, width = innerWidth;

  function search() {
    sites = matchingSites(jvm.sites, find("#search").value);
    fill(find("#matches"), sites.length < jvm.sites.length && `${countText(sites.length)} of `, countText(jvm.sites.length));
    showTable(sites);
    showFlame(sites);
  }

  if (jvm.stacks) unpack(jvm);
  document.title = `${names[jvm.program] || "JVM"} (pid ${jvm.pid}) · jleakbpf`;
  find("#flame-weight").value = names[jvm.verdict] === "backlog" ? "held" : "bytes";
  showOverview(jvm);
  if (jvm.survey) showHolders(jvm.survey, jvm.survey.holders.filter(({verdict}) => verdict !== "ok").length || FEW_HOLDERS);
  showCharts(jvm);
  search();
  find("#search").oninput = search;
  find("#flame-weight").onchange = find("#flame-order").onchange = () => showFlame(sites);
  window.onresize = () => {
    if (width === innerWidth) return;
    width = innerWidth;
    showCharts(jvm);
    showFlame(sites);
  };
}

function showJvm(jvm) {
  find("main").hidden = false;
  for (const part of document.querySelectorAll(".of-trace")) part.hidden = Boolean(jvm.untraced);
  for (const part of document.querySelectorAll(".of-survey")) part.hidden = !jvm.untraced;
  find("#holders").hidden = !jvm.survey;
  find("#flame-order option").text = jvm.untraced ? "Roots first" : "Callers first";
  showVerdicts(jvm, showJvm);
  (jvm.untraced ? showUntraced : showTrace)(jvm);
}

if (jvms.length) showJvm(jvms.find(isSuspect) || jvms[0]);
else showVerdicts();
