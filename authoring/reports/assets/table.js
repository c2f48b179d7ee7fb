// The skill table: sorting and filtering.
"use strict";

const FIRST_ROWS = 15;
const byId = (id) => document.getElementById(id);

const table = byId("table");
const headers = [...table.tHead.rows[0].cells];
const rowsByPriority = [...table.tBodies[0].rows];
let showsAll = false;

function filterRows() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const kind = byId("kind").value;
  let matches = 0;
  for (const row of table.tBodies[0].rows) {
    const name = row.cells[0].dataset.value.toLowerCase();
    const isMatch =
      words.every((word) => name.includes(word)) &&
      (!kind || row.dataset.kinds.split(" ").includes(kind));
    if (isMatch) matches += 1;
    row.hidden = !isMatch || (!showsAll && matches > FIRST_ROWS);
  }
  const shown = showsAll ? matches : Math.min(matches, FIRST_ROWS);
  byId("shown").textContent = matches ? `Showing ${shown} of ${matches}` : "No skill matches";
  byId("all").hidden = matches <= FIRST_ROWS;
  byId("all").textContent = showsAll ? `Show the first ${FIRST_ROWS}` : `Show all ${matches}`;
}

function sortRows(header) {
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[header.getAttribute("aria-sort")] ?? header.dataset.first;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);

  const sign = order === "ascending" ? 1 : -1;
  const compare = "text" in header.dataset ? new Intl.Collator().compare : (a, b) => a - b;
  const value = (row) => row.cells[header.cellIndex].dataset.value;
  const known = rowsByPriority.filter(value).sort((a, b) => sign * compare(value(a), value(b)));
  // "No data" is neither high nor low, so it stays last in both orders.
  table.tBodies[0].append(...known, ...rowsByPriority.filter((row) => !value(row)));
  filterRows();
}

for (const header of headers) header.addEventListener("click", () => sortRows(header));
byId("filter").addEventListener("input", filterRows);
byId("kind").addEventListener("change", filterRows);
byId("all").addEventListener("click", () => {
  const place = () => byId("all").getBoundingClientRect().top;
  const before = place();
  showsAll = !showsAll;
  filterRows();
  // Hiding rows above the button would leave the reader far below the table, so scroll with it.
  if (!showsAll) scrollBy(0, place() - before);
});
filterRows();
