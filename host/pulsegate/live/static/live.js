// Polls the server, and draws the live page's charts. The signals scroll smoothly between polls.
"use strict";

const FRAME_MS = 33;
const READINGS_INTERVAL_MS = 250;
const REQUEST_TIMEOUT_MS = 5000;
const BVP_SPAN = 8; // seconds, as are the following
const EDA_SPAN = 170;
const MAX_SCROLL_LAG = 3; // the server sends this much more signal than is shown
const MIN_HISTORY_SPAN = 300;

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const scrolling = { end: 0, speed: 1, movedAt: 0 }; // `end` is the time at the right edge of the signals
let update = null; // the server's latest
let receivedAt = 0; // by Date.now, which unlike performance.now goes on while the computer sleeps
let isConnected = true;
let latestRow = null;
let rows = [];
let signals = { bvp: [] };

const listTicks = (start, end, step) => listTickTimes(start, end, step).map((time) => [time, formatDuration(time)]);
const createChart = (laneSelector, start, end, hasAxis) =>
  new Chart(findElement(`${laneSelector} .chart canvas`), start, end, hasAxis ? listTicks : null);

/** Ages are counted here too, so that a server that hangs or is killed cannot leave a reading looking current. */
function refreshReadings() {
  if (!update) return;
  const elapsed = Math.max(Date.now() - receivedAt, 0) / 1000;
  const isLost = update.status !== "ended" && (!isConnected || elapsed > config.timeout_s);
  updateReadings({ ...update, status: isLost ? "disconnected" : update.status, latestRow, elapsed });
}

function drawHistory() {
  const [start, end] = [Math.max(update.now_s - config.history_s, 0), Math.max(update.now_s, MIN_HISTORY_SPAN)];
  const createLane = (laneSelector, hasAxis) => createChart(laneSelector, start, end, hasAxis);
  const { pending, applied } = update.rest;
  findElement("#rest-lane").hidden = !pending && !applied;
  const restLane = createLane("#rest-lane");
  restLane.shadePeriods([[start, end]], getThemeColor("grid"));
  restLane.shadePeriods([pending, applied?.period].filter(Boolean), getFill({ color: "unknown", pattern: 1 }));
  restLane.shadePeriods(applied?.usable ?? [], getThemeColor("good"));
  drawStateLanes(createLane, rows, config.states, config.quality_flags).drawDashedLines(
    update.alerts.map((alert) => alert.alerted_s),
  );
}

function drawSignals() {
  const { end } = scrolling;
  findElements("#bvp .lane").forEach((lane, i, lanes) => {
    const chart = createChart(`#${lane.id}`, end - BVP_SPAN, end, lane === lanes.at(-1));
    const series = signals.bvp[i];
    const range =
      series && chart.drawSeries(series, getThemeColor(i ? "signal-imf" : "signal-bvp"), { lineWidth: i ? 1.3 : 2 });
    if (range && !i && signals.beats) chart.drawEvents(signals.beats, series, range);
  });
  const chart = createChart("#eda-0", end - EDA_SPAN, end, true);
  const range =
    signals.eda && chart.drawSeries(signals.eda, getThemeColor("signal-eda"), { lineWidth: 2, minRange: 0.1 });
  if (range) chart.drawRangeLabels(range);
}

/** Signals arrive a second at a time. Scroll at their average speed, easing towards a point behind the latest. */
function scrollSignals() {
  if (!update || document.hidden) return;
  const [latest, elapsed] = [update.signals.end_s, Math.min((performance.now() - scrolling.movedAt) / 1000, 1)];
  const speed = Math.max(scrolling.speed + (latest - MAX_SCROLL_LAG / 2 - scrolling.end) / 5, 0);
  const isSmooth = update.status === "live" && isConnected && !reducedMotion.matches;
  const end = isSmooth ? clampValue(scrolling.end + elapsed * speed, latest - MAX_SCROLL_LAG, latest) : latest;
  const hasMoved = end !== scrolling.end;
  Object.assign(scrolling, { end, movedAt: performance.now() });
  if (hasMoved) drawSignals();
}

function decodeRow(row) {
  return {
    start: row.end_s - config.step_s,
    end: row.end_s,
    state: config.states.findIndex(({ name }) => name === row.state),
    quality: config.quality_flags.findIndex(({ name }) => name === row.quality),
    probabilities: config.states.slice(0, -1).map(({ name }) => row[`p_${name}`] ?? 0),
  };
}

function applyUpdate(next) {
  const interval = Math.max((Date.now() - receivedAt) / 1000, config.poll_interval_s);
  if (update) scrolling.speed += ((next.signals.end_s - update.signals.end_s) / interval - scrolling.speed) / 20;
  [update, receivedAt] = [next, Date.now()];
  latestRow = update.rows.at(-1) ?? latestRow;
  rows = [...rows, ...update.rows.map(decodeRow)].filter((row) => row.end > update.now_s - config.history_s);
  const { bvp, eda, beats } = update.signals;
  signals = { bvp: bvp.map(decodeSeries), eda: eda && decodeSeries(eda), beats: beats && decodeEvents(beats) };
}

function drawCharts() {
  if (!update) return;
  drawHistory();
  drawSignals();
}

async function pollServer() {
  const next = await fetch(`view?after=${latestRow?.end_s ?? 0}`, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) })
    .then((response) => response.json())
    .catch(() => null);
  if (next && next.run_id !== config.run_id) return location.reload(); // so that a new run inherits nothing
  setTimeout(pollServer, 1000 * config.poll_interval_s);
  isConnected = Boolean(next);
  if (next) applyUpdate(next);
  refreshReadings();
  if (next) drawCharts();
}

findElement("#rest button").addEventListener("click", () => {
  // The next poll shows the outcome, also of a failure.
  fetch(update.rest.pending ? "rest/finish" : "rest/begin", { method: "POST" }).catch(() => {});
});
document.addEventListener("visibilitychange", refreshReadings);
setInterval(refreshReadings, READINGS_INTERVAL_MS);
setInterval(scrollSignals, FRAME_MS);
redrawOnChange(() => {
  drawSwatches();
  drawCharts();
});
pollServer();
