// The visible time range of the report and its cursor, controlled by mouse, touch and keyboard.
"use strict";

const MIN_SPAN = 3; // seconds
const ZOOM_FACTOR = 2;
const PAN_FRACTION = 0.5;
const TAP_TOLERANCE = 6; // CSS pixels
const SCROLL_PAUSE_MS = 300;

class Viewport {
  /** `onRangeChange` and `onCursorChange` take no arguments, and are called at most once a frame. */
  constructor(duration, onRangeChange, onCursorChange) {
    Object.assign(this, { duration, onRangeChange, onCursorChange, start: 0, end: duration, cursor: null });
    this.drawnRange = [0, duration];
  }

  get span() {
    return this.end - this.start;
  }

  setRange(start, span) {
    const clampedSpan = clampValue(span, MIN_SPAN, this.duration);
    this.start = clampValue(start, 0, this.duration - clampedSpan);
    this.end = this.start + clampedSpan;
    this.requestUpdate();
  }

  /** Divides the span by `factor`, and keeps `anchor` at its position. */
  zoomBy(factor, anchor = this.isCursorVisible ? this.cursor : this.start + this.span / 2) {
    const span = clampValue(this.span / factor, MIN_SPAN, this.duration);
    this.setRange(anchor - ((anchor - this.start) * span) / this.span, span);
  }

  panBy(fraction) {
    this.setRange(this.start + fraction * this.span, this.span);
  }

  get isCursorVisible() {
    return this.cursor !== null && this.start <= this.cursor && this.cursor <= this.end;
  }

  /** Moves the cursor, and pans if it leaves the range. */
  setCursor(time) {
    this.cursor = clampValue(time, 0, this.duration);
    if (!this.isCursorVisible) this.setRange(this.cursor - this.span / 2, this.span);
    this.requestUpdate();
  }

  requestUpdate() {
    this.frameId ??= requestAnimationFrame(() => {
      this.frameId = null;
      if (this.drawnRange[0] !== this.start || this.drawnRange[1] !== this.end) this.onRangeChange();
      this.drawnRange = [this.start, this.end];
      this.onCursorChange();
    });
  }

  /** `getPlotBox()` returns the plots' {left, width} in client coordinates. */
  bindPointer(element, getPlotBox) {
    const pointers = new Map(); // by pointerId: the latest clientX of each one that is down
    let travel = 0;
    const toTime = (x) => this.start + clampValue((x - getPlotBox().left) / getPlotBox().width, 0, 1) * this.span;
    const measureGesture = () => {
      const xs = [...pointers.values()];
      return { center: (Math.min(...xs) + Math.max(...xs)) / 2, spread: Math.max(...xs) - Math.min(...xs) };
    };
    element.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      travel = pointers.size ? Infinity : 0;
      pointers.set(event.pointerId, event.clientX);
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
      if (!pointers.has(event.pointerId)) return this.setCursor(toTime(event.clientX));
      const before = measureGesture();
      pointers.set(event.pointerId, event.clientX);
      const after = measureGesture();
      travel += Math.abs(after.center - before.center);
      if (Math.min(before.spread, after.spread) > TAP_TOLERANCE)
        this.zoomBy(after.spread / before.spread, toTime(before.center));
      this.panBy((before.center - after.center) / getPlotBox().width);
    });
    element.addEventListener("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && travel < TAP_TOLERANCE) this.setCursor(toTime(event.clientX));
    });
    element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
    element.addEventListener("dblclick", (event) => this.zoomBy(ZOOM_FACTOR, toTime(event.clientX)));
    this.bindWheel(element, toTime, getPlotBox);
  }

  /** The wheel zooms, except that a page scroll which passes over the charts goes on scrolling. */
  bindWheel(element, toTime, getPlotBox) {
    let scrolledAt = -Infinity;
    addEventListener("wheel", (event) => {
      if (!event.defaultPrevented) scrolledAt = event.timeStamp;
    });
    element.addEventListener(
      "wheel",
      (event) => {
        const [deltaX, deltaY] = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? 30 * delta : delta));
        const isScroll = event.timeStamp - scrolledAt < SCROLL_PAUSE_MS || (deltaY > 0 && this.span >= this.duration);
        if (isScroll && !event.ctrlKey) return;
        event.preventDefault();
        if (Math.abs(deltaX) > Math.abs(deltaY)) this.panBy(deltaX / getPlotBox().width);
        else this.zoomBy(Math.exp(-deltaY / (event.ctrlKey ? 100 : 300)), toTime(event.clientX));
      },
      { passive: false },
    );
  }

  /** Binds the keys and the `data-action` buttons in `element`. `findNextStop(time, direction)` steps the cursor. */
  bindControls(element, findNextStop) {
    const stepCursor = (direction) =>
      this.setCursor(this.isCursorVisible ? findNextStop(this.cursor, direction) : this.start + this.span / 2);
    const actions = {
      "+": () => this.zoomBy(ZOOM_FACTOR),
      "=": () => this.zoomBy(ZOOM_FACTOR),
      "-": () => this.zoomBy(1 / ZOOM_FACTOR),
      0: () => this.setRange(0, this.duration),
      "Shift+ArrowLeft": () => this.panBy(-PAN_FRACTION),
      "Shift+ArrowRight": () => this.panBy(PAN_FRACTION),
      ArrowLeft: () => stepCursor(-1),
      ArrowRight: () => stepCursor(1),
      Home: () => this.setCursor(0),
      End: () => this.setCursor(this.duration),
    };
    element.addEventListener("keydown", (event) => {
      const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
    for (const button of element.querySelectorAll("[data-action]")) {
      button.addEventListener("click", actions[button.dataset.action]);
    }
  }
}
