// The report, and what every view needs. The scripts are joined in the order that assets.c gives.
/* exported names, jvms, find, element, fill, badge, countText, bytesText, durationText, shortFrame, viaText */
"use strict";

const find = selector => document.querySelector(selector);
const {names, jvms} = JSON.parse(find("#data").textContent);

// Strings become text nodes, so a name is never parsed as markup. False and undefined are left out.
function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(child => child !== false && child !== undefined));
  return parent;
}

function element(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

function badge(verdict, text = verdict) {
  return element("span", {className: `badge ${verdict}`}, text);
}

const countText = new Intl.NumberFormat("en-US").format;

function bytesText(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let unit = 0;
  for (; bytes >= 999.95 && unit + 1 < units.length; unit++) bytes /= 1000;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

function durationText(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${Number(seconds.toFixed(1))}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
  return `${Math.floor(whole / 86400)}d ${Math.floor(whole / 3600) % 24}h`;
}

// a.b.C.m(C.java:12) becomes C.m:12, and the class a.b.C becomes C.
function shortFrame(name) {
  return name.replace(/^([a-z][a-z0-9_]*\.)+(?=[A-Z])/, "").replace(/\([^():]*(:\d+)?\)$/, "$1");
}

const viaText = site => site.via === undefined ? "" : ` via ${shortFrame(names[site.via])}`;
