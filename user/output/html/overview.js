// The verdict, the other JVMs, and the parts that come from the text report.
/* global names, jvms, find, element, fill, badge, link, countText, durationText */
/* exported showVerdict, showNotes */

const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;

function circumstances(jvm) {
  const began = `${new Date(jvm.began).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const identity = !jvm.pid ? [] : [
    jvm.pod !== undefined && [jvm.namespace, jvm.pod, jvm.container].map(name => names[name] || "?").join("/"),
    names[jvm.program], `pid ${jvm.pid}`, `Java ${names[jvm.java]}`, names[jvm.collector]];
  if (jvm.untraced) {
    return [...identity, `${jvm.survey.dump === undefined ? "surveyed" : `${names[jvm.survey.dump]}, written`} at ${began}`];
  }
  return [
    ...identity,
    `traced for ${durationText(jvm.duration)}${jvm.began ? ` from ${began}` : ""}`,
    jvm.stopped > 0 && `not counting ${durationText(jvm.stopped)} for which the JVM was stopped`,
    jvm.collections && `${counted(jvm.collections, "collection")} (${countText(jvm.oldCollections)} old)`,
    jvm.surveys && counted(jvm.surveys, "survey"),
    jvm.ended && "the JVM has ended, and this is the last state seen",
  ];
}

function jvmLink(jvm, shown) {
  const name = names[jvm.pod === undefined ? jvm.program : jvm.pod] || "JVM";
  return Object.assign(link(jvm, null, 0, jvm.verdict !== "ok" && [badge(jvm.verdict), " "], `${name}, pid ${jvm.pid}`),
    {title: names[jvm.summary], ariaCurrent: jvm === shown ? "page" : null});
}

function showVerdict(jvm) {
  find("#verdict").className = jvm.verdict;
  fill(find("#verdict h1"), names[jvm.summary]);
  fill(find("#verdict > p"), circumstances(jvm).filter(Boolean).join(" · "));
  fill(find("#jvms"), element("small", {}, `${jvms.length} JVMs:`), jvms.map(other => jvmLink(other, jvm)))
    .hidden = jvms.length < 2;
}

// The text has headings, and under them items that were wrapped for a terminal.
function gapItems(text) {
  return text.replace(/\n {4}/g, " ").split("\n").filter(line => line.startsWith("  - ")).map(line => line.slice(4));
}

function showNotes(jvm) {
  const survey = jvm.survey || {};
  const items = [
    ...gapItems(jvm.gapsText || ""),
    jvm.queueUnread && "The finalizer queue could not be read, so queued objects count as live.",
    jvm.hiddenSites && `--class hides ${counted(jvm.hiddenSites, "site")}.`,
    survey.unreadable && `Lost: ${counted(survey.unreadable, "reference")} led to no object that could be read.`,
    survey.omitsUnmounted && "This JDK's dumps omit the locals of unmounted virtual threads.",
  ].filter(Boolean);
  fill(find("#gaps ul"), items.map(item => element("li", {}, item)));
  find("#gaps").hidden = !items.length;
  fill(find("#finalizer pre"), jvm.finalizerText);
  find("#finalizer").hidden = !jvm.finalizerText || jvm.verdict === "backlog";
}
