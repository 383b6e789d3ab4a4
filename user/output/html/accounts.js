// What can run out. One account is charted to its limit, beside what grows in it; a card stands for each.
/* global names, find, element, fill, badge, link, countText, bytesText, durationText, siteLabel, drawChart */
/* exported showAccounts, accountTitle, accountGrowth */

const BAND_COLOURS = ["var(--tone)", "#2b7bd6", "#d660b0", "#1f9e89", "#9061d4", "#6f9c1f"];
const accountTitle = ({name}) => name[0].toUpperCase() + name.slice(1).replace("_", " ");
const amountText = account => account.inBytes ? bytesText : countText;
const accountGrowth = account => `+${amountText(account)(Number(account.growth.toPrecision(3)))} a minute`;
const isCharted = account => account.curve.length > 1;
const toneOf = account => account.verdict === "ok" && account.nearlySpent ? "unconfirmed" : account.verdict;

// An account may stop at another's limit, as native memory does at the process's.
function limitOf(account) {
  const text = amountText(account), reached = account.used + account.growth * (account.fullIn || 0) / 60;
  if (account.fullIn && !(account.limit && reached > 0.99 * account.limit)) {
    return {value: reached, label: `${names[account.bound]}, at about ${text(Number(reached.toPrecision(3)))}`};
  }
  return account.limit && {value: account.limit, label: `limit ${text(account.limit)}`};
}

// Beside what it already held, a leak's gain would not show.
function gainOf(curve) {
  const least = Math.min(...curve.map(([, value]) => value));
  return curve.map(([seconds, value]) => [seconds, value - least]);
}

function bandsOf(jvm, account) {
  return account.bands.map(({holder, site, curve}, i) => ({
    curve: gainOf(curve),
    colour: BAND_COLOURS[i],
    label: holder ? link(jvm, "holder", holder, `H${holder} ${names[jvm.survey.holders[holder - 1].name]}`) :
      link(jvm, "site", site, siteLabel(jvm.sites[site - 1])),
  }));
}

// Against a far limit the trace is a hairline, so a second chart has its own scale.
function chartsOf(jvm, account) {
  const common = {duration: jvm.duration, valueText: amountText(account)}, limit = limitOf(account);
  const total = {curve: account.curve, label: `${accountTitle(account)}: ${names[account.measure]}`};
  const end = account.fullIn &&
    {seconds: jvm.duration + account.fullIn, label: `full in ${durationText(account.fullIn)} at this pace`};
  const isDwarfed = limit && account.curve.every(([, value]) => value < limit.value / 4);
  const bands = account.bands.length ? bandsOf(jvm, account) : account.verdict !== "ok" && limit &&
    [{curve: gainOf(account.curve), colour: BAND_COLOURS[0], label: `${accountTitle(account)}, in all`}];
  const gains = bands && {bands, duration: Math.max(...bands.map(({curve}) => curve[curve.length - 1][0])),
    valueText: value => `${value ? "+" : ""}${common.valueText(value)}`};
  return [
    [limit ? "Against its limit" : "During the trace", {...common, total, limit, end, ranOutAt: account.ranOutAt}],
    gains ? ["Gained during the trace", gains] : isDwarfed && ["Close up", {...common, total}],
  ].filter(Boolean);
}

function usageText(account) {
  return `${amountText(account)(account.used)}${account.limit ? ` of ${amountText(account)(account.limit)}` : ""}`;
}

const partsText = account => account.parts.slice().sort((a, b) => b[1] - a[1]).slice(0, 7)
  .map(([name, used]) => `${amountText(account)(used)} ${names[name]}`).join(", ");

function showChart(jvm, account) {
  const charts = chartsOf(jvm, account), figures = charts.map(([title]) => element("figure", {}, element("h3", {}, title)));
  find("#chart").className = toneOf(account);
  fill(find("#chart h2"), `${accountTitle(account)}: ${usageText(account)}`,
    account.verdict !== "ok" && [badge(account.verdict), account.growth > 0 && element("b", {}, accountGrowth(account))],
    element("small", {}, [account.doubt !== undefined && `but ${names[account.doubt]}`,
      account.parts.length && `mostly ${partsText(account)}`].filter(Boolean).join("; ")));
  fill(find("#chart .pair"), figures);
  charts.forEach(([, chart], i) => drawChart(figures[i], chart));
}

function card(account, isChosen, choose) {
  const text = amountText(account), used = element("i", {});
  used.style.width = `${Math.min(100 * account.used / account.limit, 100)}%`;
  return element("button", {className: `card ${toneOf(account)}`, ariaPressed: String(isChosen), onclick: choose,
    disabled: !isCharted(account), title: partsText(account)},
  element("small", {}, accountTitle(account)), element("b", {}, text(account.used)),
  account.limit && [element("span", {className: "share"}, used), element("small", {}, `of ${text(account.limit)}`)],
  account.verdict !== "ok" && element("small", {className: "trend"}, account.verdict,
    account.fullIn ? `, full in ${durationText(account.fullIn)}` : account.growth > 0 && `, ${accountGrowth(account)}`));
}

function showAccounts(jvm) {
  const chosen = jvm.accounts.find(account => account.name === jvm.leadingAccount && isCharted(account));
  find("#accounts").hidden = !jvm.accounts.some(account => account.limit || isCharted(account));
  find("#chart").hidden = !chosen;
  fill(find("#cards"), jvm.accounts.map(account => card(account, account === chosen, () => {
    jvm.leadingAccount = account.name;
    showAccounts(jvm);
    find(".card[aria-pressed=true]").focus();
  })));
  if (chosen) showChart(jvm, chosen);
}
