// A survey of the heap: its totals, holders and classes.
/* global find, element, fill, badge, countText, bytesText, fact, accountFacts */
/* exported showSurvey, showHolders */

const FIRST_ROWS = 15, MORE_ROWS = 200;

function classTable(classes) {
  const cell = (tag, text, className = "number") => element(tag, {className}, text);
  return element("table", {className: "amounts"},
    element("thead", {}, element("tr", {}, cell("th", "Bytes"), cell("th", "Objects"), cell("th", "Class", ""))),
    element("tbody", {}, classes.map(row =>
      element("tr", {}, cell("td", bytesText(row.bytes)), cell("td", countText(row.objects)), cell("td", row.class, "")))));
}

function sharingText(holder) {
  const other = holder.shares_with ? `#${holder.shares_with}` : "smaller holders";
  return `Retains ${bytesText(holder.retained_bytes)}, and shares ${bytesText(holder.shared_bytes)} with ${other}.`;
}

function holderRow(holder, index, survey) {
  const bytes = holder.retained_bytes + holder.shared_bytes, growth = holder.growth_bytes_per_second * 60;
  return element("details", {className: "holder", open: index === 0},
    element("summary", {},
      element("small", {}, `#${index + 1}`),
      element("meter", {value: bytes, max: survey.reachable_bytes}),
      element("b", {}, bytesText(bytes)),
      element("code", {}, growth > 0 && [badge(holder.verdict), " "], holder.name),
      element("small", {}, [holder.entries && `${countText(holder.entries)} entries`,
        growth > 0 && `+${bytesText(growth)} a minute`].filter(Boolean).join(", "))),
    element("ol", {}, holder.path.map(step => element("li", {}, element("code", {}, step)))),
    holder.shared_bytes > bytes / 100 && element("p", {}, sharingText(holder)),
    classTable(holder.classes));
}

function showGrowingList(selector, rows, render, firstRows = FIRST_ROWS) {
  const button = find(`${selector} > button`);
  (function show(count) {
    fill(find(`${selector} > div`), render(rows.slice(0, count)));
    button.hidden = count >= rows.length;
    button.onclick = () => show(count + MORE_ROWS);
  })(firstRows);
}

function showHolders(survey, firstRows) {
  showGrowingList("#holders", survey.holders, holders => holders.map((holder, i) => holderRow(holder, i, survey)),
    firstRows);
}

function showSurvey(jvm) {
  const {survey, heapLimit} = jvm;
  fill(find("#facts"),
    fact("Reachable", bytesText(survey.reachable_bytes), heapLimit && `of ${bytesText(heapLimit)}`,
      `${countText(survey.reachable_objects)} objects`),
    fact("Held only softly", bytesText(survey.soft_bytes), "freed before the heap runs out"),
    fact("Held only for finalizers", bytesText(survey.finalizer_bytes), "freed once they have run"),
    fact("Held only weakly", bytesText(survey.weak_bytes), "not counted as reachable"),
    survey.unreadable_references > 0 && fact("Lost", countText(survey.unreadable_references), "unreadable references"),
    accountFacts(jvm));
  showHolders(survey);
  showGrowingList("#classes", survey.classes, classTable);
}
