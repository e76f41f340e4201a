// A result's excerpt is fetched from its page, which browsers forbid on a site opened from disk.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;

// On a phone, site.css shows a table of sentences as cards. A table of figures keeps its columns.
addEventListener("DOMContentLoaded", () => {
  const width = (cell) => cell.textContent.replace(/[一-鿿]/g, "..").length;
  for (const table of document.querySelectorAll("table.docutils")) {
    const cells = [...table.querySelectorAll("td")];
    if (!cells.some((cell) => cell.cellIndex > 0 && width(cell) > 24)) continue;
    table.classList.add("wordy");
    for (const cell of cells) {
      cell.dataset.heading = table.rows[0].cells[cell.cellIndex].textContent;
      if (!cell.textContent.trim()) cell.replaceChildren();
    }
  }
});
