// The detail panel. The URL fragment selects its content, so that links, Back and Forward work.

const dialog = document.querySelector("dialog");
const plainAddress = (hash) => new URLSearchParams(hash.replace(/^#/, "")).toString();
const panels = new Map(
  [...document.querySelectorAll("template[data-address]")].map((template) => [
    plainAddress(template.dataset.address),
    template,
  ]),
);
let depth = 0; // the number of history entries back to the report with no panel open
let reportScroll = null; // where the reader was in the report, while a panel is open
let current = null; // the panel in the dialog
const visited = []; // by depth, so that Back and Forward show a panel as it was left

function panelAt(hash) {
  const address = plainAddress(hash);
  return panels.get(address) ?? (/^(skill|route|rival)=/.test(address) ? byId("absent") : null);
}

function followAddress() {
  if (dialog.open) Object.assign(current, { scrollTop: byId("detail").scrollTop, focus: document.activeElement });
  const template = panelAt(location.hash);
  const isReturn = history.state?.depth !== undefined;
  depth = template ? (history.state?.depth ?? depth + 1) : 0;
  history.replaceState({ depth }, "");
  if (template) showPanel(template, isReturn);
  else showReport(isReturn);
}

function showReport(isReturn) {
  dialog.close();
  const top = reportScroll;
  reportScroll = null;
  // If the address names a section, the browser scrolls to its top once this event is over.
  if (isReturn && top !== null) requestAnimationFrame(() => scrollTo({ top }));
}

function showPanel(template, isReturn) {
  reportScroll ??= scrollY;
  // The list of marks is always built anew, since the marks may have changed.
  const isMarks = template.dataset.address === "marks";
  const left = isReturn && visited[depth]?.template === template ? visited[depth] : null;
  const nodes = (!isMarks && left?.nodes) || [...template.content.cloneNode(true).childNodes];
  current = visited[depth] = { ...left, template, nodes };
  byId("detail").replaceChildren(...nodes);
  if (nodes === left?.nodes) showMarks();
  else addMenus(byId("detail"));
  dialog.classList.toggle("of-marks", isMarks);
  if (!dialog.open) dialog.showModal();
  (byId("detail").contains(current.focus ?? null) ? current.focus : byId("detail-title")).focus();
  byId("detail").scrollTop = current.scrollTop ?? 0;
}

function openPanel(hash) {
  if (plainAddress(hash) !== plainAddress(location.hash)) history.pushState(null, "", hash);
  followAddress();
}

const dropAddress = () => history.replaceState(null, "", location.href.split("#")[0]);

async function copyCommand(button) {
  const code = button.previousElementSibling;
  let outcome = "Copied";
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // Sandboxed viewers, such as those of CI artifacts, block the clipboard.
    getSelection().selectAllChildren(code);
    outcome = "Selected";
  }
  const status = dialog.open ? dialog.querySelector("[role=status]") : byId("status");
  status.textContent = `${outcome}: ${code.textContent.slice(0, 120)}`;
  button.textContent = outcome;
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function linkAt(target) {
  if (target.closest("a, button, select")) return target.closest("a");
  return getSelection().isCollapsed ? target.closest(".pair")?.querySelector("a") : null;
}

// If the first click of a double click opens or closes a panel, the second lands on something that
// the reader has not seen yet, such as the backdrop.
let viewAtFirstClick = null;
for (const type of ["mousedown", "click"]) {
  const ignoreRepeat = (event) => {
    const view = dialog.open ? current : null;
    if (event.detail <= 1) viewAtFirstClick = view;
    else if (view !== viewAtFirstClick) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  document.addEventListener(type, ignoreRepeat, { capture: true });
}

document.addEventListener("click", (event) => {
  const link = linkAt(event.target);
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (link && panelAt(link.hash) && !wantsNewTab) {
    event.preventDefault();
    openPanel(link.hash);
  }
  if (event.target.matches("[data-copy]")) copyCommand(event.target);
});

// A click on the backdrop targets the dialog itself. So does a drag across the dialog's edge,
// so close only if both the press and the release were on the backdrop.
let isOutside = false;
dialog.addEventListener("pointerdown", ({ target }) => (isOutside = target === dialog));
dialog.addEventListener("pointerup", ({ target }) => (isOutside &&= target === dialog));
dialog.addEventListener("click", ({ target }) => {
  if ((target === dialog && isOutside) || target.id === "close") dialog.close();
});
dialog.addEventListener("close", () => {
  if (dialog.open || !panelAt(location.hash)) return;
  // Browsers limit the length of the history, so the report's own entry may be gone.
  if (depth < history.length) history.go(-depth);
  else {
    dropAddress();
    reportScroll = null;
  }
  depth = 0;
});
addEventListener("popstate", followAddress);

if (panelAt(location.hash) && !history.state) {
  // The page was opened from a link to a panel. Add a history entry so that Back shows the report.
  const { hash } = location;
  dropAddress();
  openPanel(hash);
} else {
  followAddress();
}
