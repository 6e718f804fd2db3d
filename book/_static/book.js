// The cite buttons, the ledger's filters, and formulas and figures that are wider than the page.

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Browsers keep the clipboard from a page that is not served securely.
    window.prompt("Copy this citation:", text);
    return false;
  }
}

function citeButtons() {
  for (const button of document.querySelectorAll("button[data-citation]")) {
    const name = button.textContent;
    button.ariaLive = "polite";
    button.addEventListener("click", async () => {
      if (await copy(button.dataset.citation)) {
        button.textContent = "Copied";
        setTimeout(() => (button.textContent = name), 1500);
      }
    });
  }
}

function ledgerFilters() {
  const form = document.querySelector("form.filters");
  if (!form) return;
  const rows = [...document.querySelectorAll("table.ledger tr[data-kind]")];
  const apply = () => {
    const words = form.words.value.toLowerCase().split(/\s+/);
    const menus = [...form.querySelectorAll("select")].filter((menu) => menu.value);
    for (const row of rows) {
      const text = `${row.cells[0].textContent} ${row.dataset.source}`.toLowerCase();
      row.hidden = !(
        words.every((word) => text.includes(word)) &&
        menus.every((menu) => row.dataset[menu.name] === menu.value)
      );
    }
    form.querySelector("output").value = `${rows.filter((r) => !r.hidden).length} of ${rows.length}`;
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  apply();
}

// Shrink a formula to its column, but not below SMALLEST. What is still too wide then scrolls.
const SMALLEST = 0.6;

function fitFormulas() {
  const formulas = [...document.querySelectorAll("article .math mjx-math")];
  for (const formula of formulas) formula.style.fontSize = "";
  const shares = formulas.map((formula) => {
    const column = formula.closest("div.math, p, li, dd") ?? formula.parentElement;
    const number = column.querySelector(".eqno")?.offsetWidth ?? 0;
    return (column.clientWidth - number - 8) / formula.getBoundingClientRect().width;
  });
  formulas.forEach((formula, i) => {
    if (shares[i] < 1) formula.style.fontSize = `${100 * Math.max(shares[i], SMALLEST)}%`;
  });
}

function markWideFigures() {
  for (const figure of document.querySelectorAll(".cell_output figure")) {
    figure.classList.toggle("scrolls", figure.scrollWidth > figure.clientWidth + 8);
  }
}

document.addEventListener("DOMContentLoaded", () => {
  citeButtons();
  ledgerFilters();
});

window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  let width = 0;
  new ResizeObserver(([article]) => {
    if (width === (width = article.contentRect.width)) return;
    [fitFormulas, markWideFigures].forEach((job) => requestAnimationFrame(job));
  }).observe(document.querySelector("article") ?? document.body);
});
