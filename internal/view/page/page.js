"use strict";
document.body.classList.add("scripted");

function sort(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const words = new Intl.Collator("en", { numeric: true });
  body.append(...[...body.rows].sort((first, second) => {
    const a = first.cells[heading.cellIndex], b = second.cells[heading.cellIndex];
    if (a.dataset.key === undefined) return sign * words.compare(a.textContent, b.textContent);
    // What is unknown is neither least nor most, so it stays last.
    return (a.dataset.key === "") - (b.dataset.key === "") || sign * (a.dataset.key - b.dataset.key);
  }));
}

function save(holder, format) {
  const lines = [...holder.querySelectorAll("tr")].map(row => row.dataset[format]);
  const [type, content] = {
    svg: () => ["image/svg+xml", new XMLSerializer().serializeToString(holder.querySelector(".zoomed") ?? holder.querySelector("svg"))],
    csv: () => ["text/csv", lines.join("\n") + "\n"],
    md: () => ["text/markdown", [...lines, holder.querySelector("tbody").dataset.md].join("\n")],
  }[format]();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  const name = (holder.closest("[data-folder]")?.dataset.folder ?? "").slice(-80) + " " + holder.dataset.name;
  link.download = name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "") + "." + format;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

document.addEventListener("click", event => {
  const button = event.target.closest("button");
  if (button?.dataset.save) save(button.closest("[data-name]"), button.dataset.save);
  else if (button?.dataset.sort !== undefined) sort(button.closest("th"));
});
