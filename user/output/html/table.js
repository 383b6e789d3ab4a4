// The sites. Only the first rows are in the document, so that a large report stays quick.
/* global names, find, element, fill, badge, countText, bytesText, viaText, siteDetails */
/* exported showTable, matchingSites */

const ROWS_AT_ONCE = 100;

function numberColumn(title, field, text) {
  const isMeasured = site => site[field] && !(site.nominal && text === bytesText);
  return {
    title,
    descending: true,
    compare: (a, b) => a[field] - b[field],
    cell: site => isMeasured(site) ? `${site.estimated ? "~" : ""}${text(site[field])}` : "–",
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

function siteRow(site) {
  const row = element("tr", {className: "site"}, COLUMNS.map(column => element("td", {}, column.cell(site))));
  let details = null;
  row.onclick = () => {
    if (details) details.remove();
    details = details ? null :
      element("tr", {className: "details"}, element("td", {colSpan: COLUMNS.length}, siteDetails(site)));
    if (details) row.after(details);
    row.querySelector("button").ariaExpanded = String(Boolean(details));
  };
  return row;
}

function showRows(sites) {
  const sign = sorting.descending ? -1 : 1;
  const sorted = sites.slice().sort((a, b) => sign * sorting.column.compare(a, b));
  const more = find("#more");
  let shown = 0;
  more.onclick = () => {
    find("#rows").append(...sorted.slice(shown, shown + ROWS_AT_ONCE).map(siteRow));
    shown += ROWS_AT_ONCE;
    more.hidden = shown >= sorted.length;
  };
  fill(find("#rows"));
  more.onclick();
  COLUMNS.forEach((column, i) => {
    const order = sorting.descending ? "descending" : "ascending";
    find("#columns").children[i].ariaSort = column === sorting.column ? order : null;
  });
}

function showTable(sites) {
  const sortBy = column => {
    sorting.descending = column === sorting.column ? !sorting.descending : Boolean(column.descending);
    sorting.column = column;
    showRows(sites);
  };
  fill(find("#columns"), COLUMNS.map(column =>
    element("th", {}, element("button", {onclick: () => sortBy(column)}, column.title))));
  showRows(sites);
}
