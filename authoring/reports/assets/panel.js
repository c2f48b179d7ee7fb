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

function panelAt(hash) {
  const address = plainAddress(hash);
  return panels.get(address) ?? (/^(skill|route|rival)=/.test(address) ? byId("absent") : null);
}

function followAddress() {
  const template = panelAt(location.hash);
  if (!template) {
    depth = 0;
    dialog.close();
    return;
  }
  depth = history.state?.depth ?? depth + 1;
  history.replaceState({ depth }, "");
  byId("detail").replaceChildren(template.content.cloneNode(true));
  addMenus(byId("detail"));
  dialog.classList.toggle("of-marks", Boolean(byId("marked")));
  if (!dialog.open) dialog.showModal();
  byId("detail").scrollTop = 0;
  byId("detail-title").focus();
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
  else dropAddress();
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
