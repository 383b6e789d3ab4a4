// The verdicts, the JVM's vital figures, and the parts that come from the text report.
/* global names, jvms, find, element, fill, countText, bytesText, durationText */
/* exported showVerdicts, showOverview, fact */

function circumstances(jvm) {
  const began = `${new Date(jvm.began).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const identity = jvm.pid ? [names[jvm.program], `pid ${jvm.pid}`, `Java ${names[jvm.java]}`, names[jvm.collector]] : [];
  if (jvm.untraced) {
    return [...identity, `${jvm.survey.dump ? `${jvm.survey.dump}, written` : "surveyed"} at ${began}`]
      .filter(Boolean).join(" · ");
  }
  return [
    ...identity,
    `traced for ${durationText(jvm.duration)}${jvm.began ? ` from ${began}` : ""}`,
    jvm.stopped > 0 && `not counting ${durationText(jvm.stopped)} for which the JVM was stopped`,
    jvm.ended && "the JVM has ended, and this is the last state seen",
  ].filter(Boolean).join(" · ");
}

function showVerdicts(shown, choose) {
  const cards = jvms.map(jvm => element("div", {className: `verdict ${names[jvm.verdict]}`},
    jvms.length > 1 &&
      element("button", {disabled: jvm === shown, onclick: () => choose(jvm)}, jvm === shown ? "Shown below" : "Show"),
    element("h1", {}, names[jvm.summary]),
    element("p", {}, circumstances(jvm))));
  fill(find("#verdicts"), jvms.length ? cards : element("h1", {className: "verdict ok"}, "No JVM was traced."));
}

function fact(title, value, ...remarks) {
  const remark = element("small", {}, remarks.filter(Boolean).join(", "));
  return element("div", {}, element("dt", {}, title), element("dd", {}, element("b", {}, value), remark));
}

function facts(jvm) {
  const {queue} = jvm;
  return [
    fact("Finalizer queue", queue.read ? countText(queue.length) : "not read",
      queue.trend !== "unknown" && queue.trend, `thread ${queue.activity}`),
    jvm.heap && fact(jvm.survey ? "Heap held" : "Heap after collection", bytesText(jvm.heap),
      jvm.heapLimit && `of ${bytesText(jvm.heapLimit)}`, jvm.heapGrowth && `+${bytesText(jvm.heapGrowth)} a minute`),
    fact("Collections", countText(jvm.collections), `${countText(jvm.oldCollections)} examined old objects`),
    jvm.direct && jvm.directLimit && fact("Direct buffers", bytesText(jvm.direct), `of ${bytesText(jvm.directLimit)}`),
    jvm.descriptorLimit && fact("Descriptors", countText(jvm.descriptors || 0), `of ${countText(jvm.descriptorLimit)}`),
    jvm.hiddenSites && fact("Hidden by --class", countText(jvm.hiddenSites), "sites"),
  ];
}

// The text has headings, and under them items that were wrapped for a terminal.
function gaps(text) {
  return text.replace(/\n {4}/g, " ").trim().split(/\n(?! )/).flatMap(section => {
    const [heading, ...items] = section.split("\n  - ");
    return [element("p", {}, heading), element("ul", {}, items.map(item => element("li", {}, item)))];
  });
}

function showOverview(jvm) {
  fill(find("#facts"), facts(jvm));
  fill(find("#finalizer"), jvm.queue.threadText, jvm.queue.untrackedText);
  fill(find("#gaps"), gaps(jvm.gapsText));
}
