// The sites. Only the first rows are in the document, so that a large report stays quick.
/* global names, find, element, fill, badge, link, offerMore, countText, bytesText, viaText, siteDetails */
/* exported showTable, matchingSites, revealSite */

const FIRST_SITES = 8, ROWS_AT_ONCE = 100;

function numberColumn(title, field, text) {
  return {
    title,
    descending: true,
    isFilled: site => site[field],
    compare: (a, b) => a[field] - b[field],
    cell: site => site[field] ? `${site.estimated ? "~" : ""}${text(site[field])}` : "–",
  };
}

// The blocker leads: behind a stuck finalizer the longest queue is only the busiest caller.
const byRank = (a, b) => (b.blocker || 0) - (a.blocker || 0) || a.rank - b.rank;
const COLUMNS = [
  {title: "#", compare: byRank, cell: site => element("button", {ariaExpanded: "false"}, String(site.rank))},
  {
    title: "Verdict",
    compare: byRank,
    cell: site => [badge(names[site.verdict]), site.blocker && badge("backlog", "blocker"),
      site.behindBlocker && badge("ok", "waiting"), site.unclosed && badge("unconfirmed", "unclosed")],
  },
  {
    title: "Class and line",
    compare: (a, b) => a.type === b.type ? 0 : names[a.type] < names[b.type] ? -1 : 1,
    cell: site => [names[site.type], element("code", {}, names[site.line], viaText(site))],
  },
  {
    title: "Holder",
    isFilled: site => site.holders.length,
    compare: (a, b) => (a.holder || Number.MAX_SAFE_INTEGER) - (b.holder || Number.MAX_SAFE_INTEGER),
    cell: (site, jvm) => site.holders.slice(0, 1).map(({rank, name}) =>
      Object.assign(link(jvm, "holder", rank, `H${rank}`), {title: names[name]})),
  },
  numberColumn("Live", "live", countText),
  numberColumn("Queued", "queued", countText),
  numberColumn("Created", "created", countText),
  numberColumn("Size", "bytes", bytesText),
  numberColumn("Growth a minute", "growth", bytesText),
];
const sorting = {column: COLUMNS[0], descending: false};

// Those in which every word occurs, in the class, the verdict, the source, a frame or a thread.
function matchingSites(sites, query) {
  return query.toLowerCase().split(/\s+/).filter(Boolean).reduce((kept, word) => {
    const matches = names.map(name => name.toLowerCase().includes(word));
    return kept.filter(site => matches[site.type] || matches[site.verdict] || matches[site.source] ||
      site.path.some(frame => matches[frame]) || (site.threads || []).some(([thread]) => matches[thread]));
  }, sites);
}

function siteRow(jvm, site, columns) {
  const row = element("tr", {className: "site"}, columns.map(column => element("td", {}, column.cell(site, jvm))));
  let details = null;
  row.dataset.rank = site.rank;
  row.onclick = event => {
    if (event.target.closest("a")) return;
    if (details) details.remove();
    details = details ? null :
      element("tr", {className: "details"}, element("td", {colSpan: columns.length}, siteDetails(jvm, site)));
    if (details) row.after(details);
    row.querySelector("button").ariaExpanded = String(Boolean(details));
  };
  return row;
}

// It starts with the few that matter, and the `wanted` one.
function showTable(jvm, sites, wanted) {
  const columns = COLUMNS.filter(({isFilled}) => !isFilled || jvm.sites.some(isFilled));
  if (!columns.includes(sorting.column)) Object.assign(sorting, {column: COLUMNS[0], descending: false});
  const sign = sorting.descending ? -1 : 1;
  const sorted = sites.slice().sort((a, b) => sign * sorting.column.compare(a, b));
  const isBrowsing = sites.length === jvm.sites.length && sorting.column === COLUMNS[0] && !sorting.descending;
  const first = sorted.filter(site => !isBrowsing || site.held || site.unclosed || names[site.verdict] !== "ok")
    .slice(0, isBrowsing ? FIRST_SITES : ROWS_AT_ONCE);

  function sortBy(column) {
    sorting.descending = column === sorting.column ? !sorting.descending : Boolean(column.descending);
    sorting.column = column;
    showTable(jvm, sites);
  }

  function showRows(shown) {
    fill(find("#rows"), shown.map(site => siteRow(jvm, site, columns)));
    find("#sites table").hidden = !shown.length;
    offerMore(find("#more"), sorted.length - shown.length, () => showRows(sorted.slice(0, shown.length + ROWS_AT_ONCE)));
  }

  fill(find("#columns"), columns.map(column => element("th",
    {ariaSort: column !== sorting.column ? null : sorting.descending ? "descending" : "ascending"},
    element("button", {onclick: () => sortBy(column)}, column.title))));
  showRows(!wanted || first.includes(wanted) ? first : [...first, wanted]);
}

function revealSite(jvm, site) {
  showTable(jvm, jvm.sites, site);
  const row = find(`.site[data-rank="${site.rank}"]`);
  row.classList.add("chosen");
  row.click();
  row.querySelector("button").focus({preventScroll: true});
  row.scrollIntoView();
}
