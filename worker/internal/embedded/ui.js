// Temporal's UI has no settings for these two things, so this script runs before it on every page.
(() => {
  // The list of workflows gets our columns, unless the user has chosen some.
  const key = "namespace-workflow-table-columns";
  const columns = JSON.parse(localStorage.getItem(key)) ?? {};
  columns.default ??= ["Status", "Outcome", "Workflow ID", "Crash", "Project", "Start", "End"].map(label => ({label}));
  localStorage.setItem(key, JSON.stringify(columns));

  // A workflow's page gets a panel with its hypothesis and its diff, above its input and its result.
  const panel = document.createElement("iframe");
  panel.title = "Hypothesis and patch";
  panel.sandbox = "allow-same-origin allow-popups allow-popups-to-escape-sandbox";
  panel.style = "display: block; flex: none; width: 100%; height: 0";
  const fit = () => panel.style.height = (panel.contentDocument?.querySelector(".panel")?.offsetHeight ?? 0) + "px";
  panel.onload = fit;
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(panel);

  let shownStatus;
  new MutationObserver(() => {
    const execution = location.pathname.match(/^\/namespaces\/default\/workflows\/[^/]+\/([^/]+)\//)?.[1];
    const below = document.querySelector("[data-testid=input-and-result]");
    if (!execution || !below) {
      panel.remove();
      return;
    }
    const path = `/inspect/${execution}/panel`;
    const status = document.querySelector("[data-testid=workflow-status]")?.textContent;
    if (panel.nextSibling !== below || panel.getAttribute("src") !== path || status !== shownStatus) {
      // A frame that is put in anew loads again, and adds nothing to the browser's history.
      panel.remove();
      panel.src = path;
      shownStatus = status;
      below.before(panel);
    }
  }).observe(document, {childList: true, characterData: true, subtree: true});
})();
