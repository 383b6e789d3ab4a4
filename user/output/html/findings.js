// What to act on: for each finding its holder, its line and the next step.
/* global names, find, element, fill, badge, link, countText, bytesText, siteLabel, frameLine */
/* global accountTitle, accountGrowth */
/* exported showFindings */

const FINDINGS_SHOWN = 6;

// The `new`, the line that someone can fix with its callers, and the frame that tells this site from that line's others.
function briefStack(site) {
  const innermost = site.path.length - 1, line = site.lineDepth < 0 ? innermost : site.lineDepth;
  const depths = [...new Set([innermost, line, line - 1, line - 2, site.viaDepth])].filter(depth => depth >= 0);
  return element("pre", {}, depths.map((depth, i) => {
    const skipped = depths[i - 1] - depth - 1;
    return [skipped > 1 ? `... ${skipped} more frames\n` : skipped === 1 && frameLine(site, depth + 1),
      frameLine(site, depth)];
  }));
}

function whatOf(jvm, finding, site, holder) {
  const account = jvm.accounts.find(({name}) => name === finding.account);
  const growth = finding.growth !== undefined && `, +${names[finding.growth]} a minute`;
  if (site) {
    return [element("code", {}, names[site.type]), growth, site.blocker && ", whose finalize() does not return",
      !site.blocker && site.queued && `, ${countText(site.queued)} queued for finalize()`];
  }
  if (holder && holder.growth && finding.account === "heap") return `Heap, +${bytesText(holder.growth)} a minute`;
  return account && [accountTitle(account), account.growth > 0 && `, ${accountGrowth(account)}`];
}

function findingRows(jvm, finding) {
  const site = jvm.sites[finding.site - 1], holder = finding.holder && jvm.survey.holders[finding.holder - 1];
  const row = (title, className, ...content) => [element("dt", {}, title), element("dd", {className}, ...content)];
  const isLeading = finding === jvm.findings[0];
  return element("dl", {},
    row("What", "what", badge(finding.verdict), " ", whatOf(jvm, finding, site, holder),
      site && link(jvm, "site", site.rank, `site ${site.rank}`,
        finding.sites > 1 && `, the first of ${countText(finding.sites)} on this line`)),
    holder && row("Held by", "held-by", element("code", {}, holder.path.map(step => names[step]).join(" → ")),
      link(jvm, "holder", holder.rank, `holder H${holder.rank}`,
        finding.account === "heap" && `, ${bytesText(holder.bytes)}`)),
    site && !site.blocker && site.path.length && row("Made", "made", briefStack(site)),
    finding.next !== undefined && row("Next", "next", names[finding.next]),
    isLeading && finding.verdict === "backlog" && jvm.finalizerText &&
      row("Evidence", "thread", element("pre", {}, jvm.finalizerText.replace(/^ +Next: .*\n( {6}.*\n)*/m, ""))));
}

function otherFinding(jvm, finding) {
  const site = jvm.sites[finding.site - 1];
  return element("details", {className: "finding"},
    element("summary", {}, "Also ", badge(finding.verdict), " ",
      element("code", {}, site ? siteLabel(site) : names[jvm.survey.holders[finding.holder - 1].name]),
      finding.growth !== undefined && `, +${names[finding.growth]} a minute`),
    findingRows(jvm, finding));
}

function showFindings(jvm) {
  const [first, ...others] = jvm.findings.slice(0, FINDINGS_SHOWN), left = jvm.findings.length - FINDINGS_SHOWN;
  fill(find("#findings"), first && element("div", {className: "finding"}, findingRows(jvm, first)),
    others.map(finding => otherFinding(jvm, finding)),
    left > 0 && element("small", {}, `${countText(left)} more are among the holders and sites below.`)).hidden = !first;
}
