// Marking and browser history. The page is readable without its scripts, which never write HTML.
const EMPTY_SELECTION = { elementIds: [], timelineId: null };

const hasEvents = document.getElementById("events") !== null;
const eventList = hasEvents ? new EventList(saveState) : null;
const waterfall = hasEvents ? new Waterfall() : null;
let selection = EMPTY_SELECTION;

/** Mark the elements with `elementIds`, their waterfall bars, and every mention of `timelineId`. */
function setSelection({ elementIds, timelineId }) {
  selection = { elementIds, timelineId };
  const ids = new Set(elementIds);
  const elements = [
    ...elementIds.map((id) => document.getElementById(id)),
    ...document.querySelectorAll("rect[data-evidence]").values().filter((bar) => ids.has(bar.dataset.evidence)),
    ...document.querySelectorAll("button.id").values().filter((button) => button.value === timelineId),
  ];
  for (const element of document.querySelectorAll(".marked")) element.classList.remove("marked");
  for (const element of elements) element?.classList.add("marked");
  updateMarkControls();
}

function updateMarkControls() {
  if (!eventList) return;
  const markedRows = [...document.querySelectorAll(".row.marked")];
  const position = markedRows.indexOf(eventList.currentRow) + 1;
  document.getElementById("marks").hidden = markedRows.length === 0;
  document.getElementById("mark-status").value = `${position ? `${position} of ` : ""}${markedRows.length} marked`;
}

/** Browsers restore form controls but not what a script derived from them, so the history entry holds both. */
function saveState() {
  history.replaceState({ selection, filter: eventList?.filter, currentRowId: eventList?.currentRow?.id }, "");
}

function restoreState() {
  if (!history.state) return saveState();
  const { filter, currentRowId } = history.state;
  if (eventList && filter) eventList.filter = filter;
  const currentRow = document.getElementById(currentRowId);
  if (currentRow && !currentRow.hidden) eventList.centerRow(currentRow);
  setSelection(history.state.selection);
}

/** Scroll to `element` and focus it. */
function revealElement(element) {
  if (element.matches(".row")) {
    eventList.centerRow(element);
    document.getElementById("event-browser").scrollIntoView({ block: "nearest" });
  } else {
    for (const marked of document.querySelectorAll(".marked")) marked.closest("details")?.setAttribute("open", "");
    element.tabIndex = -1;
    element.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "center" });
  }
  element.focus({ preventScroll: true });
  waterfall?.revealBar(element.id);
  updateMarkControls();
  saveState();
}

/** Show `newSelection` from the element with `targetId`, in a new history entry so that Back returns. */
function navigateToSelection(newSelection, targetId) {
  saveState();
  history.pushState(null, "", `#${targetId}`);
  const target = document.getElementById(targetId);
  if (target.matches(".row")) {
    eventList.filter = EMPTY_FILTER;
    document.getElementById("timeline").scrollIntoView();
  }
  setSelection(newSelection);
  revealElement(target);
}

function selectTimelineId(button) {
  const elementIds = eventList.findRows(button.value).map((row) => row.id);
  const newSelection = { elementIds, timelineId: button.value };
  if (!button.closest(".row")) return navigateToSelection(newSelection, elementIds[0]);
  // Safari does not focus a button on click, and the focus determines the current row.
  button.focus({ preventScroll: true });
  setSelection(newSelection);
  document.getElementById("event-browser").scrollIntoView({ block: "nearest" });
  saveState();
}

/** Go to the next (`direction` 1) or previous (-1) marked row, or failed row if none is marked. */
function goToAdjacentMark(direction) {
  const row = eventList.findAdjacentRow(document.querySelector(".row.marked") ? ".marked" : ".failed", direction);
  if (row) revealElement(row);
}

function handleClick(event) {
  const evidenceLink = event.target.closest("[data-evidence]");
  const idButton = event.target.closest("button.id");
  const stepButton = event.target.closest("[data-step]");
  if (evidenceLink) {
    event.preventDefault();
    const elementIds = evidenceLink.dataset.evidence.split(" ");
    navigateToSelection({ elementIds, timelineId: null }, evidenceLink.hash?.slice(1) ?? elementIds[0]);
  } else if (idButton) {
    selectTimelineId(idButton);
  } else if (stepButton) {
    goToAdjacentMark(Number(stepButton.dataset.step));
  }
}

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    setSelection(EMPTY_SELECTION);
    if (eventList) eventList.filter = EMPTY_FILTER;
    saveState();
  } else if (["n", "p"].includes(event.key) && event.target.closest("#events")) {
    goToAdjacentMark(event.key === "n" ? 1 : -1);
  }
}

document.addEventListener("click", handleClick);
document.addEventListener("keydown", handleKey);
addEventListener("popstate", restoreState);
restoreState();
