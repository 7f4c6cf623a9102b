// Formatting, decoding and redrawing, shared by the live page and the report.
"use strict";

// As in series.py.
const BLOCK_SIZE = 64;
const MISSING_CODE = 255;

const findElement = (selector) => document.querySelector(selector);
const findElements = (selector) => [...document.querySelectorAll(selector)];
const readPageData = () => JSON.parse(findElement("#data").textContent);
const getThemeColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const getRemPixels = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);
const formatLabel = (name) => name.replaceAll("_", " ");

/** Formats `seconds` as m:ss or, from an hour on or with `withHours`, as h:mm:ss. */
function formatDuration(seconds, withHours = false) {
  const whole = Math.floor(seconds);
  const padNumber = (value) => String(value).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours || withHours ? `${hours}:${padNumber(minutes)}` : minutes}:${padNumber(whole % 60)}`;
}

/** Leaves unchanged text alone, so that a screen reader does not repeat it. */
function setText(target, text) {
  const element = typeof target === "string" ? findElement(target) : target;
  if (element.textContent !== text) element.textContent = text;
}

/** Returns the index of the first item of `sorted` for which `isAtOrAfter` holds, or the length. */
function findFirstIndex(sorted, isAtOrAfter) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isAtOrAfter(sorted[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

function decodeArray(base64, ArrayType = Uint8Array) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ArrayType(bytes.buffer);
}

/** Missing values become NaN. `overview` alternates between the minimum and the maximum of each block. */
function decodeSeries({ start_s, rate_hz, ...encoded }) {
  const [codes, ranges] = [decodeArray(encoded.codes), decodeArray(encoded.ranges, Float32Array)];
  const values = new Float32Array(codes.length);
  for (let i = 0; i < codes.length; i++) {
    const low = 2 * Math.floor(i / BLOCK_SIZE);
    const fraction = codes[i] === MISSING_CODE ? NaN : codes[i] / (MISSING_CODE - 1);
    values[i] = ranges[low] + fraction * (ranges[low + 1] - ranges[low]);
  }
  return { start_s, rate_hz, values, overview: { start_s, rate_hz: (2 * rate_hz) / BLOCK_SIZE, values: ranges } };
}

function decodeEvents({ start_s, times_ms, is_rejected, values }) {
  return {
    times: new Float64Array(decodeArray(times_ms, Uint32Array)).map((milliseconds) => start_s + milliseconds / 1000),
    isRejected: decodeArray(is_rejected),
    values: decodeArray(values, Float32Array),
  };
}

/** Calls `redraw` now, and whenever the size, the theme or the medium changes. A canvas does not follow by itself. */
function redrawOnChange(redraw) {
  const printMedium = matchMedia("print");
  const setPrinting = (isPrinting) => {
    document.documentElement.classList.toggle("print", isPrinting);
    redraw();
  };
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  printMedium.addEventListener("change", (event) => setPrinting(event.matches));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  addEventListener("resize", redraw);
  setPrinting(printMedium.matches);
}
