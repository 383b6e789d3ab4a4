// The report, and what every view needs. The scripts are joined in the order that assets.c gives.
/* exported names, jvms, find, element, fill, badge, link, offerMore, countText, bytesText, durationText */
/* exported shortFrame, viaText, siteLabel, isSuspect, groupBy */
"use strict";

const find = selector => document.querySelector(selector);
const {names, jvms} = JSON.parse(find("#data").textContent);

// Strings become text nodes, so a name is never parsed as markup. Whatever is falsy is left out.
function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(2).filter(Boolean));
  return parent;
}

function element(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

function badge(verdict, text = verdict) {
  return element("span", {className: `badge ${verdict}`}, text);
}

// To a JVM, or to one of its sites or holders. See follow() in main.js.
function link(jvm, kind, rank, ...children) {
  const target = [jvms.length > 1 && `jvm-${jvms.indexOf(jvm) + 1}`, kind && `${kind}-${rank}`];
  return element("a", {href: `#${target.filter(Boolean).join("/")}`}, ...children);
}

function offerMore(button, left, show) {
  Object.assign(fill(button, `Show more (${countText(left)})`), {hidden: left <= 0, onclick: show});
}

const isSuspect = verdict => ["backlog", "leak"].includes(verdict);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return [...groups];
}

const countText = new Intl.NumberFormat("en-US").format;

function bytesText(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let unit = 0;
  for (; bytes >= 999.95 && unit + 1 < units.length; unit++) bytes /= 1000;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

function durationText(seconds) {
  const whole = Math.round(seconds), part = (count, unit) => count ? ` ${String(count).padStart(2, "0")}${unit}` : "";
  if (whole < 60) return `${Number(seconds.toFixed(whole < 10 ? 1 : 0))}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${part(whole % 60, "s")}`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h${part(Math.floor(whole / 60) % 60, "m")}`;
  return `${Math.floor(whole / 86400)}d${part(Math.floor(whole / 3600) % 24, "h")}`;
}

// a.b.C.m(C.java:12) becomes C.m:12, and the class a.b.C becomes C.
function shortFrame(name) {
  return name.replace(/^([a-z][a-z0-9_]*\.)+(?=[A-Z])/, "").replace(/\([^():]*(:\d+)?\)$/, "$1");
}

const viaText = site => site.via === undefined ? "" : ` via ${shortFrame(names[site.via])}`;

function siteLabel(site) {
  const [type, line] = [site.type, site.line].map(name => shortFrame(names[name] || ""));
  return `${type}${line && ` at ${line}`}${viaText(site)}`;
}
