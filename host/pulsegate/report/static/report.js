// Draws the report's charts and its readout from the data in the page.
"use strict";

const EVENT_TOLERANCE = 10; // CSS pixels between the cursor and an event that the readout names
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const ERROR_CATEGORY = { color: "ink", pattern: 0 };

const data = readPageData();
const rows = decodeRows(data.rows);
const spans = data.spans.map(({ start_s, end_s, label }) => {
  return { start: start_s, end: end_s, label: data.labels.findIndex(({ name }) => name === label) };
});
const traces = data.traces.map(({ series, events, ...trace }) => {
  return { ...trace, series: decodeSeries(series), events: events && decodeEvents(events), areEventsVisible: false };
});
const viewport = new Viewport(data.duration_s, drawCharts, updateReadout);

/** Each row stands for the step that ends with its window. */
function decodeRows({ first_end_s, step_s, probability_scale, ...columns }) {
  const [qualityFlags, isError] = [decodeArray(columns.quality_flags), decodeArray(columns.is_error)];
  const probabilities = new Float32Array(decodeArray(columns.probabilities, Uint16Array)).map(
    (p) => p / probability_scale,
  );
  const classCount = data.states.length - 1;
  return Array.from(decodeArray(columns.states, Uint16Array), (state, i) => ({
    start: first_end_s + (i - 1) * step_s,
    end: first_end_s + i * step_s,
    state,
    quality: qualityFlags[i],
    isError: isError[i],
    probabilities: probabilities.subarray(i * classCount, (i + 1) * classCount),
  }));
}

function toLocalTime(time) {
  const zone = data.zones.findLast(({ start_s }) => start_s <= time);
  const date = new Date(Math.round(1000 * (zone.origin_s + time)));
  return {
    day: `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`,
    clock: date.toISOString().slice(11, 19),
    zone: zone.name,
  };
}

function formatTime(time) {
  if (!data.zones.length) return `+${formatDuration(time, true)}`;
  const { day, clock, zone } = toLocalTime(time);
  return `${day} ${clock} ${zone}`.replaceAll(" ", "\xa0");
}

function listTicks(start, end, step) {
  if (!data.zones.length) return listTickTimes(start, end, step).map((time) => [time, formatTime(time)]);
  return data.zones.flatMap((zone, i) => {
    const zoneEnd = (data.zones[i + 1]?.start_s ?? Infinity) - 0.001;
    return listTickTimes(Math.max(start, zone.start_s), Math.min(end, zoneEnd), step, zone.origin_s).map((time) => {
      const { day, clock } = toLocalTime(time);
      return [time, clock === "00:00:00" ? day : clock.slice(0, step < 60 ? 8 : 5)];
    });
  });
}

function createChart(laneSelector, hasAxis = false) {
  return new Chart(
    findElement(`${laneSelector} .chart canvas`),
    viewport.start,
    viewport.end,
    hasAxis ? listTicks : null,
  );
}

function drawAnnotations(chart) {
  if (data.rest) chart.shadePeriods([data.rest]);
  chart.drawDashedLines(data.presses_s);
}

function drawTrace(trace, index) {
  const chart = createChart(`#trace-${index}`, true);
  // In an overview, a few extreme samples, as when a band is put on, must not flatten the remainder.
  const outlierFraction = viewport.span > 1800 ? 0.005 : 0;
  const range = chart.drawSeries(trace.series, getThemeColor(`signal-${trace.name}`) || getThemeColor("faint"), {
    outlierFraction,
  });
  if (range) chart.drawRangeLabels(range);
  trace.areEventsVisible = Boolean(range && trace.events) && chart.drawEvents(trace.events, trace.series, range);
  drawAnnotations(chart);
}

function drawCharts() {
  if (spans.length) createChart("#labels").drawRibbon(spans, data.labels, "label");
  if (findElement("#error-lane"))
    createChart("#error-lane").drawFractions(rows, [ERROR_CATEGORY], (row) => row.isError - 1);
  drawAnnotations(drawStateLanes(createChart, rows, data.states, data.quality_flags));
  traces.forEach(drawTrace);
  setText(
    "#range",
    `${data.zones.length ? "Local time" : "Time since the start"}: ${formatTime(viewport.start)} – ${formatTime(viewport.end)}`,
  );
}

function getPlotBox() {
  const { left, width } = findElement("#lanes").getBoundingClientRect();
  const gutter = GUTTER_REM * getRemPixels();
  return { left: left + gutter, width: width - gutter, gutter };
}

function describeRow(row) {
  if (!row) return "no window ends here";
  const { title } = data.states[row.state];
  return row.quality
    ? `${title}: ${data.quality_flags[row.quality].title}`
    : `${title} ${Math.round(100 * row.probabilities[row.state])}%`;
}

function describeLevel({ name, unit, series }, time) {
  const value = series.values[Math.round((time - series.start_s) * series.rate_hz)];
  return name === "eda" && Number.isFinite(value) ? `${value.toFixed(2)}\xa0${unit}` : "";
}

function describeNearestEvent({ events, event_name, areEventsVisible }, time) {
  if (!areEventsVisible) return "";
  const next = findFirstIndex(events.times, (eventTime) => eventTime >= time);
  const index = time - events.times[next - 1] < (events.times[next] ?? Infinity) - time ? next - 1 : next;
  if (!(Math.abs(events.times[index] - time) <= (EVENT_TOLERANCE * viewport.span) / getPlotBox().width)) return "";
  const value = events.values[index];
  const detail =
    event_name === "beat" ? `, ${Math.round(1000 * value)}\xa0ms after the previous` : ` of ${value.toFixed(2)}\xa0µS`;
  return `${events.isRejected[index] ? "rejected " : ""}${event_name}${Number.isFinite(value) ? detail : ""}`;
}

function updateReadout() {
  const time = viewport.cursor;
  findElement("#cursor").hidden = !viewport.isCursorVisible;
  if (!viewport.isCursorVisible) return setText("#readout", "Point at a moment, tap it, or use the arrow keys.");
  const { gutter, width } = getPlotBox();
  findElement("#cursor").style.left = `${gutter + (width * (time - viewport.start)) / viewport.span}px`;
  const [row, span] = [rows, spans].map((segments) => {
    const segment = segments[findFirstIndex(segments, ({ end }) => end >= time)];
    return segment?.start <= time ? segment : null;
  });
  const parts = [
    formatTime(time),
    describeRow(row),
    span && `labelled ${data.labels[span.label].title}`,
    ...traces.flatMap((trace) => [describeLevel(trace, time), describeNearestEvent(trace, time)]),
  ];
  setText("#readout", parts.filter(Boolean).join(" · "));
}

/** An arrow key goes to the next visible event if one is near, and otherwise on by a window or a part of the range. */
function findNextStop(time, direction) {
  const step = clampValue(data.rows.step_s, viewport.span / 100, viewport.span / 2);
  const distances = traces
    .filter((trace) => trace.areEventsVisible)
    .map(({ events: { times } }) => {
      const index = findFirstIndex(times, (eventTime) => eventTime > time + direction * 1e-4) - (direction < 0);
      return Math.abs((times[index] ?? Infinity) - time);
    });
  return time + direction * Math.min(step, ...distances);
}

/** A table that is wider than its card is reflowed into one block for each row. */
function fitTables() {
  for (const table of findElements("table.reflows")) {
    table.classList.remove("reflowed");
    table.classList.toggle("reflowed", table.offsetWidth > table.parentElement.clientWidth);
  }
}

viewport.bindPointer(findElement("#lanes"), getPlotBox);
viewport.bindControls(findElement("#timeline"), findNextStop);
redrawOnChange(() => {
  fitTables();
  drawSwatches();
  drawCharts();
  updateReadout();
});
