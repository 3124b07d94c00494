import { find, startMap } from "./map.js";

// Sorts and searches the radios. Names only ever become text nodes.

/**
 * A radio's cells, and then its spot on the map.
 * @typedef {string | number | null} Cell
 * @typedef {[Cell, Cell, Cell, Cell, Cell, Cell, Cell, Cell, Cell, [number, number] | null]} Row
 */

const ROWS_AT_ONCE = 200;

/** @param {((spot: [number, number]) => void) | null} pointOut */
function startTable(pointOut) {
  /** @type {Row[]} */
  const rows = JSON.parse(find("#rows", HTMLElement).textContent);
  const heads = [...document.querySelectorAll("#radios th")];
  const body = find("#radios tbody", HTMLTableSectionElement);
  const search = find("#search", HTMLInputElement);
  const more = find("#more", HTMLElement);
  let matches = rows;

  function showMore() {
    for (const row of matches.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      const line = body.insertRow();
      heads.forEach((head, column) => {
        const cell = line.insertCell();
        cell.className = head.className;
        cell.textContent = String(row[column] ?? "");
      });
      const [place, spot] = [line.cells[8], row[9]];
      if (!place || !spot || !pointOut) continue;
      const button = document.createElement("button");
      button.append(...place.childNodes);
      button.onclick = () => pointOut(spot);
      place.append(button);
    }
    const [shown, all] = [body.rows.length, matches.length].map((count) => count.toLocaleString("en"));
    find("#count", HTMLElement).textContent = matches.length ? `Showing ${shown} of ${all}` : "Nothing matches";
    more.hidden = body.rows.length === matches.length;
  }

  function show() {
    const wanted = search.value.trim().toLowerCase();
    matches = wanted ? rows.filter((row) => row.slice(0, 6).join("\n").toLowerCase().includes(wanted)) : rows;
    body.replaceChildren();
    find(".scroll:has(#radios)", HTMLElement).scrollTop = 0;
    showMore();
  }

  const { compare } = new Intl.Collator();
  heads.forEach((head, column) => {
    head.addEventListener("click", () => {
      const isNumber = head.className === "number";
      const ascending = head.ariaSort ? head.ariaSort === "descending" : !isNumber;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = ascending ? "ascending" : "descending";
      rows.sort((first, second) => {
        const [a, b] = [first[column] ?? "", second[column] ?? ""];
        // What is unknown comes last, either way.
        if (a === "" || b === "") return Number(a === "") - Number(b === "");
        return (isNumber ? Number(a) - Number(b) : compare(String(a), String(b))) * (ascending ? 1 : -1);
      });
      show();
    });
  });
  search.oninput = show;
  more.onclick = showMore;
  show();
}

const pointOut = document.querySelector("#map") && startMap();
if (document.querySelector("#rows")) startTable(pointOut);
