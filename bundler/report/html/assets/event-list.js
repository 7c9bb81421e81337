const EMPTY_FILTER = { query: "", kind: "", errorsOnly: false };
const PAGE_SCROLL_SHARE = 0.85;

/** The scrolling list of events, with its filter controls and keyboard navigation. */
class EventList {
  #pane = document.getElementById("events");
  #queryInput = document.getElementById("search");
  #kindSelect = document.getElementById("kind");
  #errorsCheckbox = document.getElementById("errors");
  #status = document.getElementById("status");
  #totalText = this.#status.value;
  #rows = [...this.#pane.querySelectorAll(".row")];
  #currentRow = null;

  /** `onFilterInput` is called after the user changes a filter control. */
  constructor(onFilterInput) {
    for (const control of [this.#queryInput, this.#kindSelect, this.#errorsCheckbox]) {
      control.addEventListener("input", () => {
        this.#applyFilter();
        onFilterInput();
      });
    }
    this.#pane.addEventListener("focusin", (event) => this.#setCurrentRow(event.target.closest(".row")));
    this.#pane.addEventListener("keydown", (event) => this.#handleKey(event));
  }

  get filter() {
    return { query: this.#queryInput.value, kind: this.#kindSelect.value, errorsOnly: this.#errorsCheckbox.checked };
  }

  set filter({ query, kind, errorsOnly }) {
    this.#queryInput.value = query;
    this.#kindSelect.value = kind;
    this.#errorsCheckbox.checked = errorsOnly;
    this.#applyFilter();
  }

  get currentRow() {
    return this.#currentRow;
  }

  /** Return the rows that have or mention the timeline id `id`. */
  findRows(id) {
    return this.#rows.filter((row) => row.querySelector(`button[value="${CSS.escape(id)}"]`));
  }

  /** Return the row after (`direction` 1) or before (-1) the current one that matches `selector`, cyclically. */
  findAdjacentRow(selector, direction) {
    const candidates = this.#rows.filter((row) => row === this.#currentRow || row.matches(selector));
    const index = candidates.indexOf(this.#currentRow);
    return candidates.at(index < 0 ? Math.min(direction, 0) : (index + direction) % candidates.length);
  }

  /** Make `row` current and centre it in the pane. A filter that hides it is cleared. */
  centerRow(row) {
    if (row.hidden) this.filter = EMPTY_FILTER;
    this.#setCurrentRow(row);
    this.#scrollToOffset(row, this.#pane.clientHeight / 3);
  }

  #applyFilter() {
    const anchorRow = this.#currentRow;
    const offset = this.#isInView(anchorRow) ? this.#getOffset(anchorRow) : this.#pane.clientHeight / 3;
    const { query, kind, errorsOnly } = this.filter;
    const matchesQuery = createQueryMatcher(query);
    for (const row of this.#rows) {
      const isExcluded = (kind && row.dataset.kind !== kind) || (errorsOnly && !row.classList.contains("failed"));
      row.hidden = isExcluded || !matchesQuery(row);
    }
    for (const section of this.#pane.children) {
      section.hidden = !section.querySelector(".row:not([hidden])");
    }
    const shownCount = this.#rows.filter((row) => !row.hidden).length;
    const prefix = shownCount === this.#rows.length ? "" : `${shownCount.toLocaleString("en")} of `;
    this.#status.value = prefix + this.#totalText;
    if (anchorRow && !anchorRow.hidden) this.#scrollToOffset(anchorRow, offset);
    else this.#pane.scrollTop = 0;
  }

  #handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const row = this.#findKeyTarget(event.key);
    if (!row) return;
    event.preventDefault();
    row.focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest" });
  }

  /** Return the row to which `key` moves. After a scroll, an arrow key starts from the rows in view. */
  #findKeyTarget(key) {
    const shownRows = this.#rows.filter((row) => !row.hidden);
    if (key === "Home" || key === "End") return shownRows.at(key === "Home" ? 0 : -1);
    if (key === "PageDown" || key === "PageUp") {
      this.#pane.scrollTop += (key === "PageDown" ? 1 : -1) * this.#pane.clientHeight * PAGE_SCROLL_SHARE;
      return this.#findFirstRowInView();
    }
    if (key !== "ArrowDown" && key !== "ArrowUp") return null;
    if (!this.#isInView(this.#currentRow)) return this.#findFirstRowInView();
    return shownRows[shownRows.indexOf(this.#currentRow) + (key === "ArrowDown" ? 1 : -1)] ?? this.#currentRow;
  }

  /** Only the current row's ids are tab stops, so that Tab can leave a list of thousands. */
  #setCurrentRow(row) {
    if (!row) return;
    for (const [target, isCurrent] of [[this.#currentRow, false], [row, true]]) {
      target?.classList.toggle("current", isCurrent);
      for (const button of target?.querySelectorAll("button") ?? []) button.tabIndex = isCurrent ? 0 : -1;
    }
    this.#currentRow = row;
  }

  #findFirstRowInView() {
    const headingHeight = Number.parseFloat(getComputedStyle(this.#pane).scrollPaddingTop);
    return this.#rows.find((row) => !row.hidden && this.#getOffset(row) >= headingHeight - 1);
  }

  #isInView(element) {
    if (!element || element.hidden) return false;
    const offset = this.#getOffset(element);
    return offset + element.offsetHeight > 0 && offset < this.#pane.clientHeight;
  }

  #getOffset(element) {
    return element.getBoundingClientRect().top - this.#pane.getBoundingClientRect().top;
  }

  #scrollToOffset(row, offset) {
    this.#pane.scrollTop += this.#getOffset(row) - offset;
  }
}

/** Return a predicate on rows. `run-3` and `#12` match exactly; any other `query` is a substring. */
function createQueryMatcher(query) {
  const text = query.trim().toLowerCase();
  const run = text.match(/^run[ -]?(\d+)$/)?.[1];
  if (run) return (row) => row.closest(".run-section").dataset.run === run;
  const eventIndex = text.match(/^#(\d+)$/)?.[1];
  if (eventIndex) return (row) => row.id === `e${eventIndex}`;
  return (row) => row.textContent.toLowerCase().includes(text);
}
