// The best levels of each side, with a bar of who holds each.

import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { aligned, colour } from "./parts.js";

const levelsShown = 12;

// A book of one venue leaves out its shares.
export const sharesOf = (book, level) => (level.shares.length ? level.shares : [{ venue: book.sources[0]?.venue, quantity: level.quantity }]);

export function ladder(book) {
  const [bids, asks] = [book.bids, book.asks].map((levels) => levels.slice(0, levelsShown));
  const largest = Math.max(...[...bids, ...asks].map((level) => Number(level.quantity)));
  const price = aligned([...bids, ...asks].map((level) => level.price));

  const side = (name, heading, levels) => {
    const quantity = aligned(levels.map((level) => level.quantity));
    const inward = (cells) => (name === "bid" ? cells.reverse() : cells);
    const row = (level) => h("tr", inward([
      h(`td.number.${name}`, price(level.price)),
      h("td.number", quantity(level.quantity)),
      holders(sharesOf(book, level), largest),
    ]));
    return h(`table.${name}s`,
      h("thead", h("tr", inward([h("th.number", heading), h("th.number", "Quantity"), h("th.holders", "Venues")]))),
      h("tbody", levels.map(row)));
  };
  return h("div.ladder", side("bid", "Bid", bids), side("ask", "Ask", asks));
}

function holders(shares, largest) {
  const venues = [...new Set(shares.map((share) => share.venue))];
  const title = shares.map((share) => [share.venue, share.maker, share.quantity].filter(Boolean).join(" ")).join("\n");
  const bar = (share) => h("span", { style: { width: percent(Number(share.quantity) / largest), background: colour(share.venue) } });
  return h("td.holders", { title }, h("span.shares", shares.map(bar)), h("span.names", venues.join(" ")));
}
