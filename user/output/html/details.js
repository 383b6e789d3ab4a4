// What a site's row opens to.
/* global names, element, link, countText, bytesText, durationText */
/* exported siteDetails, frameLine */

function remarks(jvm, site) {
  const tallied = pairs => pairs.map(([name, count]) => `${names[name]} (${countText(count)})`).join(", ");
  const accuracy = site.estimated ? `estimates${site.margin ? ` (±${bytesText(site.margin)})` : ""}` : "exact";
  return [
    site.blocker && "It made the object that blocks the finalizer thread.",
    site.behindBlocker && "Its objects wait behind the stuck finalize(), so this line may well be innocent.",
    site.unclosed && "close() is forgotten here, so only a collection releases them. Use try-with-resources.",
    site.doubt !== undefined && `Unconfirmed: ${names[site.doubt]}. ${names[site.remedy]}`,
    `Source: ${names[site.source]}; the counts are ${accuracy}. ${countText(site.freed)} freed, ` +
      `${countText(site.unknown)} unknown.`,
    site.young && `About ${countText(site.young)} more are too new to tell from garbage.`,
    ...site.holders.map(holder => ["Held by ", link(jvm, "holder", holder.rank, `H${holder.rank} ${names[holder.name]}`)]),
    site.age && [`The oldest has lasted ${durationText(site.age)}.`,
      site.survived && ` Collections survived: ${countText(site.survived)}.`].filter(Boolean),
    site.threads && `Made by threads: ${tallied(site.threads)}`,
    site.constructors && `Constructor calls: ${tallied(site.constructors)}`,
    site.guessed && "The top of the stack is uncertain: compiled code records no exact position there.",
  ].filter(Boolean).map(remark => element("p", {}, remark));
}

function frameLine(site, depth) {
  return element(depth === site.lineDepth ? "mark" : "span", {className: names[site.verdict]},
    `at ${names[site.path[depth]]}\n`);
}

function stackListing(site) {
  const lines = site.path.map((_, depth) => frameLine(site, depth));
  return element("pre", {className: "stack"}, lines.length ? lines.reverse() : "(no Java frames)");
}

function objectListing(site) {
  const lines = site.objects.map(([id, address, queued, born, thread]) =>
    `id ${id}  ${address}  ${queued ? "queued" : "live  "}  born at ${durationText(born)}  ${names[thread]}\n`);
  return element("pre", {className: "objects"}, lines,
    site.moreObjects && `and ${countText(site.moreObjects)} more; a .csv report lists them all`);
}

function siteDetails(jvm, site) {
  return [...remarks(jvm, site), stackListing(site), site.objects && objectListing(site)];
}
