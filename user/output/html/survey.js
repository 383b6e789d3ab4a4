// A survey of the heap: its totals, holders and classes.
/* global names, find, element, fill, offerMore, countText, bytesText, durationText, showTree */
/* exported showSurvey, classTable */

const FIRST_CLASSES = 8, MORE_CLASSES = 200;

function classTable(classes) {
  const cell = (tag, text, className = "number") => element(tag, {className}, text);
  return element("table", {className: "amounts"},
    element("thead", {}, element("tr", {}, cell("th", "Bytes"), cell("th", "Objects"), cell("th", "Class", ""))),
    element("tbody", {}, classes.map(([name, objects, bytes]) =>
      element("tr", {}, cell("td", bytesText(bytes)), cell("td", countText(objects)), cell("td", names[name], "")))));
}

function showClasses(classes, count) {
  fill(find("#classes > div"), classTable(classes.slice(0, count)));
  offerMore(find("#classes > button"), classes.length - count, () => showClasses(classes, count + MORE_CLASSES));
}

function totalsText({survey, surveyAge}) {
  const {strong, soft = 0, finalizer = 0, weak = 0} = survey, matters = bytes => bytes > strong / 100;
  return [
    `${bytesText(strong + soft + finalizer)} is reachable in ${countText(survey.objects)} objects`,
    matters(soft) && `${bytesText(soft)} of it only softly`,
    matters(finalizer) && `${bytesText(finalizer)} of it only for finalizers`,
    matters(weak) && `another ${bytesText(weak)} is held only weakly`,
    surveyAge && `surveyed ${durationText(surveyAge)} before the end of the trace`,
  ].filter(Boolean).join("; ");
}

function showSurvey(jvm) {
  const {holders = [], classes = []} = jvm.survey || {};
  find("#holders").hidden = !holders.length;
  find("#classes").hidden = !classes.length;
  showClasses(classes, FIRST_CLASSES);
  if (!holders.length) return;
  fill(find("#holders h2 small"), totalsText(jvm));
  showTree(jvm);
}
