// Pieces that lay data out.
import { modelLink } from "../core/address.js";
import { number, spelled } from "../core/format.js";
import { html, useLayoutEffect } from "../core/html.js";

/** The view's heading, which also names the tab. `children` go to the far end of its line. */
export function Title({ text, badges, children }) {
  useLayoutEffect(() => {
    document.title = `${text} · Mergebook`;
    return () => {
      document.title = "Mergebook";
    };
  }, [text]);
  return html`<div class="row spread"><div class="row"><h1>${text}</h1>${badges}</div>${children}</div>`;
}

export const Card = ({ title, aside, children }) => html`
  <section class="card stack" aria-label=${title}>
    <div class="row spread"><h2>${title}</h2>${aside}</div>
    ${children}
  </section>`;

export const Figure = ({ value, label, tone = "" }) =>
  html`<div class="figure ${tone}"><b>${typeof value === "number" ? number(value) : value}</b> <span>${label}</span></div>`;

export const Piece = ({ text, id }) => html`<span class="piece" title=${id}>${spelled(text)}</span>`;

export const Badges = ({ names }) => names.map((name) => html`<span class="badge">${name}</span>`);

export const ModelLink = ({ id }) => html`<a href=${modelLink(id)}>${id}</a>`;

/** Entries with no value are left out. */
export function Facts({ entries }) {
  const stated = Object.entries(entries).filter(([, value]) => value);
  return html`<dl class="facts">${stated.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

/** A column is `[heading, cell(row), class]`. The class `minor` leaves it out on a phone. */
export function Table({ columns, rows, keyOf, empty }) {
  if (!rows.length) return html`<p class="muted">${empty}</p>`;
  const cells = (row) => columns.map(([, cell, kind]) => html`<td class=${kind}>${cell(row)}</td>`);
  return html`
    <div class="scroll">
      <table>
        <thead><tr>${columns.map(([heading, , kind]) => html`<th class=${kind}>${heading}</th>`)}</tr></thead>
        <tbody>${rows.map((row) => html`<tr key=${keyOf?.(row)}>${cells(row)}</tr>`)}</tbody>
      </table>
    </div>`;
}

/** `links` maps each label to its address. */
export function Tabs({ label, links, current }) {
  const tab = ([name, href]) =>
    html`<a key=${name} href=${href} aria-current=${name === current ? "page" : null}>${name}</a>`;
  return html`<nav class="switch" aria-label=${label}>${Object.entries(links).map(tab)}</nav>`;
}
