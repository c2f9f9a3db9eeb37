// Searching, sorting, marking and saving.
const $ = (selector) => document.querySelector(selector);
const cases = [...document.querySelectorAll(".case")];
const alertsOf = (row) => row.matches("[data-alert]") ? [row] : [...row.querySelectorAll("[data-alert]")];
const alertAt = (row) => data.alerts[row.dataset.alert]; // its id, side and account
const markKey = (row) => JSON.stringify(alertAt(row).slice(0, 2));
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const words = new Map(cases.map((row) => [
  row, folded([...row.querySelectorAll("h2, .id, .reason")].map((part) => part.textContent).join("\n")),
]));
let marks = {}, isKept = true;

function recall() {
  try {
    marks = JSON.parse(localStorage.getItem(data.key)) ?? {};
  } catch {
    isKept = false;
  }
}

function verdictOf(row) {
  const verdicts = new Set(alertsOf(row).map((alert) => marks[markKey(alert)]));
  return verdicts.size === 1 ? [...verdicts][0] : undefined;
}

function showMarks(row) {
  for (const part of [row, ...row.querySelectorAll(".member")]) {
    part.dataset.verdict = verdictOf(part) ?? "";
    for (const button of part.querySelectorAll(":scope > .marks button")) {
      button.setAttribute("aria-pressed", button.dataset.verdict === part.dataset.verdict);
    }
  }
}

function showStatus() {
  const shown = cases.filter((row) => !row.hidden).length, marked = Object.keys(marks).length;
  $("#status").textContent = [
    `Showing ${count(shown)} of ${counted(cases.length, "case")}.`,
    $("#save") ? `${counted(marked, "account")} marked.` : "",
    data.earlier.length ? `The saved file also keeps ${counted(data.earlier.length, "earlier verdict")}.` : "",
    isKept ? "" : "This browser does not keep marks: save them before you leave.",
  ].join(" ");
}

function filter() {
  const wanted = folded($("#search").value.trim());
  for (const row of cases) {
    const isDone = $("#unmarked")?.checked && alertsOf(row).every((alert) => marks[markKey(alert)]);
    row.hidden = isDone || !words.get(row).includes(wanted);
  }
  showStatus();
}

function sort() {
  const by = $("#sort").value, collator = new Intl.Collator("en", { numeric: true });
  const id = (row) => alertAt(alertsOf(row)[0])[0];
  const order = by === "id"
    ? (a, b) => collator.compare(id(a), id(b))
    : (a, b) => (by === "rank" ? 1 : -1) * (a.dataset[by] - b.dataset[by]);
  $("#cases").append(...cases.toSorted(order));
}

function mark(button) {
  const row = button.closest(".member, .case"), { verdict } = button.dataset;
  const isUndo = verdictOf(row) === verdict;
  if (isKept) recall(); // another tab may have marked some
  for (const alert of alertsOf(row)) {
    if (isUndo) delete marks[markKey(alert)];
    else marks[markKey(alert)] = verdict;
  }
  try {
    localStorage.setItem(data.key, JSON.stringify(marks));
  } catch {
    isKept = false;
  }
  showMarks(row.closest(".case"));
  showStatus();
}

function save() {
  const fresh = Object.entries(marks).map(([key, verdict]) => {
    const [id, side] = JSON.parse(key);
    return [id, verdict, data.round, side];
  });
  // An apostrophe keeps a spreadsheet from running an id as a formula.
  const inert = (text) => /^(?![+-]\d+(\.\d+)?$)[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  const cell = (text) => /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  const lines = [[data.idName, "verdict", "round", "side"], ...data.earlier, ...fresh]
    .map((row) => row.slice(0, data.hasSides ? 4 : 3).map(String).map(inert).map(cell).join(",") + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: "verdicts.csv" }).click();
  $("#status").textContent = "Saved. For the next list, score again with --verdicts verdicts.csv.";
}

function fill({ target: details }) {
  if (!details.open || details.dataset.isFilled) return;
  details.dataset.isFilled = "yes";
  const accounts = alertsOf(details.parentElement).map((row) => alertAt(row)[2]);
  if (details.matches(".members")) details.querySelector(".picture").append(...pictureOf(accounts));
  else details.append(...dossierOf(accounts[0], Math.max(280, details.clientWidth)));
}

function refresh() {
  recall();
  cases.forEach(showMarks);
  filter();
}

$("#cases").addEventListener("click", ({ target }) => target.matches(".marks button") && mark(target));
$("#cases").addEventListener("toggle", fill, { capture: true });
$("#search").addEventListener("input", filter);
$("#sort").addEventListener("change", sort);
$("#unmarked")?.addEventListener("change", filter);
$("#save")?.addEventListener("click", save);
addEventListener("storage", refresh);
refresh();
