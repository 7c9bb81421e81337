const MAX_ZOOM = 64;
const WHEEL_PIXELS_PER_DOUBLING = 200;

/** Zoom for the waterfall. Bars are placed in percentages, so zooming only widens their container. */
class Waterfall {
  #viewport = document.getElementById("chart");
  #content = this.#viewport.firstElementChild;
  #track = this.#viewport.querySelector(".axis");
  #labels = this.#viewport.querySelectorAll("[data-min-track-pixels]");
  #zoomInButton = document.getElementById("zoom-in");
  #zoomOutButton = document.getElementById("zoom-out");
  #resetButton = document.getElementById("zoom-reset");
  #zoom = 1;

  constructor() {
    this.#zoomInButton.addEventListener("click", () => this.#setZoom(this.#zoom * 2));
    this.#zoomOutButton.addEventListener("click", () => this.#setZoom(this.#zoom / 2));
    this.#resetButton.addEventListener("click", () => this.#setZoom(1));
    this.#viewport.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    new ResizeObserver(() => this.#updateLabels()).observe(this.#track);
  }

  /** Scroll the zoomed waterfall to the bar of the element with `id`, if it has one. */
  revealBar(id) {
    const bar = this.#viewport.querySelector(`[data-evidence="${id}"]`);
    const { left, right } = this.#getVisibleRange();
    const barLeft = bar?.getBoundingClientRect().left;
    if (barLeft < left || barLeft > right) this.#viewport.scrollLeft += barLeft - (left + right) / 2;
  }

  #handleWheel(event) {
    // Browsers also report a trackpad pinch as a wheel event with `ctrlKey`.
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.#setZoom(this.#zoom * 2 ** (-event.deltaY / WHEEL_PIXELS_PER_DOUBLING), event.clientX);
  }

  /** Set the zoom, keeping the point of the track at the client coordinate `anchorX` in place. */
  #setZoom(zoom, anchorX = this.#getDefaultAnchor()) {
    const before = this.#track.getBoundingClientRect();
    const anchorShare = (anchorX - before.left) / before.width;
    this.#zoom = Math.min(MAX_ZOOM, Math.max(1, zoom));
    this.#content.style.width = `${this.#zoom * 100}%`;
    const after = this.#track.getBoundingClientRect();
    this.#viewport.scrollLeft += after.left + anchorShare * after.width - anchorX;
    this.#resetButton.textContent = `${Number(this.#zoom.toFixed(1))}×`;
  }

  /** Return the position of the first visible marked bar, or else the centre. */
  #getDefaultAnchor() {
    const { left, right } = this.#getVisibleRange();
    const positions = [...this.#viewport.querySelectorAll(".marked")].map((bar) => bar.getBoundingClientRect().left);
    return positions.find((position) => position >= left && position <= right) ?? (left + right) / 2;
  }

  /** Return the client coordinates of the part of the track that the lane titles do not cover. */
  #getVisibleRange() {
    const left = this.#track.getBoundingClientRect().left + this.#viewport.scrollLeft;
    return { left, right: this.#viewport.getBoundingClientRect().right };
  }

  #updateLabels() {
    const { width } = this.#track.getBoundingClientRect();
    for (const label of this.#labels) label.toggleAttribute("hidden", width < label.dataset.minTrackPixels);
  }
}
