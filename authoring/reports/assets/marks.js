// Marks: where the reader says a phrase belongs, in the form that `trigmine import` reviews.

const { phrases, skills, takeNegatives, takePositives, onRecord, sampled, importCommand } =
  JSON.parse(byId("data").textContent);
const STORAGE_KEY = `trigmine-marks ${location.pathname}`;
const LONGEST_COMMAND = 100_000; // bytes; Linux refuses an argument of 128 KiB
const subjects = new WeakMap(); // maps each menu to the phrase and route that it marks
let marks = [];
let cleared = [];
let canStore = true;

const isName = (name) => name === null || typeof name === "string";
const isMark = (mark) => typeof mark?.phrase === "string" && [mark.route, mark.belongs].every(isName);
// For a long request, `phrase` is an excerpt, and `digest` identifies the full text.
const isAbout = (subject) => (mark) => ["phrase", "route", "digest"].every((key) => mark[key] === subject[key]);
// `key` is the digest under which a label or a test on the phrase is recorded.
const isDone = (mark) => onRecord[mark.key] === mark.belongs;
const pendingMarks = () => marks.filter((mark) => !isDone(mark));
const marksFile = () => ({
  format: "trigmine-marks",
  version: 1,
  marks: pendingMarks().map(({ key, ...mark }) => mark),
});

// Zero-width joiners and non-joiners are not escaped: emoji and Persian need them.
const HIDDEN = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const escaped = (text) =>
  text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const visible = (text) => text.replace(HIDDEN, escaped);

const nameOf = (skill) => visible(skill ?? "no skill");

// These are the rules of `trigmine import`. Returns nothing if the mark will make a test.
function whyNoTest({ key, route, belongs }) {
  if (key in onRecord) return `it is on record as ${nameOf(onRecord[key])}. Import with --revisit to change that`;
  if (sampled.includes(key)) return "it is in the accuracy sample, which never becomes a test";
  if (takePositives.includes(belongs) || (route !== belongs && takeNegatives.includes(route))) return null;
  const reason = (skill) =>
    takeNegatives.includes(skill) ? `only a person can call ${nameOf(skill)}` : `${nameOf(skill)} is not a skill that you test`;
  const involved = [...new Set([belongs, route])].filter(Boolean);
  return `${involved.map(reason).join(", and ") || "no skill is involved"}. It is kept as a label`;
}

function outcomeOf({ key }, mark) {
  if (!mark) return key in onRecord ? ["soft", `On record as ${nameOf(onRecord[key])}.`] : [];
  if (isDone(mark)) return ["good", `Done: on record as ${nameOf(mark.belongs)}.`];
  const reason = whyNoTest(mark);
  return reason ? ["warn", `Makes no test: ${reason}.`] : [];
}

// Says, under a menu, that the phrase is on record or that its mark will make no test.
function showOutcome(menu, subject, mark) {
  const [kind, text] = outcomeOf(subject, mark);
  menu.parentElement.querySelector(".outcome")?.remove();
  if (text) menu.after(Object.assign(document.createElement("small"), { className: `outcome ${kind}`, textContent: text }));
}

function linkText() {
  const pending = pendingMarks();
  const counted = ({ length }) => `${length} ${length === 1 ? "mark" : "marks"}`;
  if (!pending.length) return `${counted(marks)} done`;
  return pending.some(whyNoTest) ? `Import ${counted(pending)}` : `Turn ${counted(pending)} into tests`;
}

function marksCommand() {
  // Quotes and doubled backslashes become \u escapes, so single-quoting works in any Unix shell.
  const text = JSON.stringify(marksFile()).replace(/\\\\|'/g, (found) => escaped(found[0]));
  return `${importCommand} --marks '${visible(text)}'`;
}

function loadMarks() {
  try {
    const stored = localStorage.getItem(STORAGE_KEY);
    if (canStore) marks = JSON.parse(stored ?? "[]").filter(isMark);
  } catch (error) {
    // Sandboxed viewers block localStorage. Any other error means a corrupt entry.
    if (error instanceof DOMException) canStore = false;
  }
}

function setMarks(changed) {
  marks = changed;
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(marks));
  } catch {
    canStore = false;
  }
  showMarks();
}

function fillMenu(menu, { phrase, route, key, digest }, likely) {
  subjects.set(menu, { phrase, route, key, digest });
  const marked = marks.find(isAbout({ phrase, route, digest }))?.belongs ?? null;
  const option = (name) => {
    const label = name === null ? "No skill" : visible(name);
    return new Option(name === route ? `${label} (as routed)` : label, JSON.stringify(name));
  };
  const group = (label, names) => {
    const element = Object.assign(document.createElement("optgroup"), { label });
    element.append(...names.map(option));
    return names.length ? [element] : [];
  };
  const first = [...new Set([likely ?? route, route, marked, null])];
  menu.append(
    ...group("Belongs to", first),
    ...group("Another skill", skills.filter((name) => !first.includes(name))),
  );
}

function addMenus(part) {
  for (const menu of part.querySelectorAll("select[data-phrase]")) {
    const [phrase, route, key, digest] = phrases[menu.dataset.phrase];
    fillMenu(menu, { phrase, route, key, digest }, skills[menu.dataset.likely]);
  }
  // A removed mark keeps its row until the panel is reopened, so that a misclick can be undone.
  for (const mark of part.querySelector("#marked") ? marks : []) {
    const row = byId("marked-row").content.cloneNode(true);
    row.querySelector("q").textContent = visible(mark.phrase);
    row.querySelector(".note").textContent = `went to ${nameOf(mark.route)}`;
    fillMenu(row.querySelector("select"), mark);
    part.querySelector("#marked").append(row);
  }
  showMarks();
}

function showMarks() {
  for (const menu of document.querySelectorAll("select.mark")) {
    const mark = marks.find(isAbout(subjects.get(menu)));
    menu.value = mark ? JSON.stringify(mark.belongs) : "";
    menu.options[0].text = mark ? "Remove the mark" : "Mark…";
    menu.classList.toggle("is-set", Boolean(mark));
    showOutcome(menu, subjects.get(menu), mark);
  }
  for (const link of document.querySelectorAll(".to-marks")) {
    link.hidden = !marks.length;
    link.textContent = linkText();
  }
  if (!byId("marked")) return;
  const command = marksCommand();
  const fits = new Blob([command]).size <= LONGEST_COMMAND;
  byId("marks-command").querySelector("code").textContent = fits ? command : "";
  byId("marks-command").hidden = !fits;
  byId("too-long").hidden = fits;
  byId("not-kept").hidden = canStore;
  byId("no-marks").hidden = marks.length > 0;
  byId("restore").hidden = !cleared.length;
  byId("listed").hidden = !marks.length;
  byId("all-done").hidden = pendingMarks().length > 0;
  byId("apply").hidden = !pendingMarks().length;
}

function saveMarks(name) {
  const file = new Blob([JSON.stringify(marksFile(), null, 2), "\n"], { type: "application/json" });
  const link = { href: URL.createObjectURL(file), download: name };
  Object.assign(document.createElement("a"), link).click();
}

document.addEventListener("change", ({ target: menu }) => {
  const subject = subjects.get(menu);
  if (!subject) return;
  const others = marks.filter((mark) => !isAbout(subject)(mark));
  setMarks(menu.value ? [...others, { ...subject, belongs: JSON.parse(menu.value) }] : others);
});

document.addEventListener("click", ({ target }) => {
  if (target.id === "save") saveMarks(target.dataset.name);
  if (target.id === "clear") {
    cleared = marks;
    setMarks([]);
    byId("restore").focus();
  }
  if (target.id === "restore") setMarks(cleared);
});

// Another tab may change the marks, even while this page is in the back/forward cache.
for (const event of ["storage", "pageshow"]) {
  addEventListener(event, () => {
    loadMarks();
    showMarks();
  });
}
loadMarks();
addMenus(document);
