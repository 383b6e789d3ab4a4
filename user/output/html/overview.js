// The verdicts, the JVM's vital figures, and the parts that come from the text report.
/* global names, jvms, find, element, fill, countText, bytesText, durationText */
/* exported showVerdicts, showOverview, fact, accountFacts */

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

function accountFact(account) {
  const text = account.unit === "bytes" ? bytesText : countText;
  const title = account.name[0].toUpperCase() + account.name.slice(1).replace("_", " ");
  const parts = account.parts.filter(part => part.used).map(part => `${text(part.used)} ${part.name}`);
  const shown = fact(title, text(account.used), account.limit && `of ${text(account.limit)}`,
    account.growth_per_second > 0 && `${account.verdict}: +${text(Math.round(account.growth_per_second * 60))} a minute`,
    account.verdict === "leak" && account.full_in_seconds !== null && `full in ${durationText(account.full_in_seconds)}`);
  shown.title = parts.join("\n");
  return shown;
}

// The heap and the finalizer queue have facts of their own.
function accountFacts(jvm) {
  const chartedApart = ["heap", "finalizer_queue"];
  return jvm.accounts.filter(account => account.used && !chartedApart.includes(account.name)).map(accountFact);
}

function facts(jvm) {
  const {queue} = jvm;
  return [
    fact("Finalizer queue", queue.read ? countText(queue.length) : "not read",
      queue.trend !== "unknown" && queue.trend, `thread ${queue.activity}`),
    jvm.heap && fact(jvm.survey ? "Heap held" : "Heap after collection", bytesText(jvm.heap),
      jvm.heapLimit && `of ${bytesText(jvm.heapLimit)}`, jvm.heapGrowth && `+${bytesText(jvm.heapGrowth)} a minute`),
    fact("Collections", countText(jvm.collections), `${countText(jvm.oldCollections)} examined old objects`),
    ...accountFacts(jvm),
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
