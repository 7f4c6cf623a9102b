// The live page's text: status, state, signal readings, rest and alerts.
// `view` is the server's latest update, plus `latestRow` and `elapsed`, the seconds since that update arrived.
"use strict";

const config = readPageData();
const STATUS_TEXTS = {
  // the short form and the notice
  live: ["live", ""],
  waiting: ["waiting for samples", ""],
  silent: ["no samples", "No samples are arriving. Check the sensor and its connection."],
  stalled: ["stalled", "No samples are being read, because the output or the backend is blocked."],
  ended: ["ended", "The stream has ended, and no samples are arriving."],
  disconnected: ["disconnected", "No samples are arriving: pulsegate has stopped, or cannot be reached."],
};

const findCategory = (categories, name) => categories.find((category) => category.name === name);
const formatPeriod = ([start, end]) => `from ${formatDuration(start)} to ${formatDuration(end)}`;
const formatSignals = (names) => names.map((name) => config.signal_titles[name] ?? name).join(" and ");
const isInterrupted = (view) => !["live", "waiting"].includes(view.status);
const listRowSignals = (view) => view.latestRow?.signals_used?.split("+") ?? view.signals.used;
const isRowStale = (view) =>
  isInterrupted(view) || view.is_row_outdated || listRowSignals(view).some((name) => name in view.signals.dropouts);

function updateStatus(view) {
  const [title, notice] = STATUS_TEXTS[view.status];
  const dropouts = view.signals.used.filter((name) => name in view.signals.dropouts);
  setText("#status", view.status === "live" ? `${title} · ${formatDuration(view.now_s)}` : title);
  findElement("#status").classList.toggle("live", view.status === "live");
  setText(
    "#notice",
    notice || (dropouts.length ? `No ${formatSignals(dropouts)} samples are arriving. Check that sensor.` : ""),
  );
  findElement("#notice").hidden = !findElement("#notice").textContent;
  document.title = `pulsegate: ${title}`;
}

function updateState(view) {
  const row = view.latestRow;
  const isStale = isRowStale(view);
  for (const element of findElements("#now, #latency, #similarity")) element.classList.toggle("stale", isStale);
  setText("#signals-used", `Signals used: ${formatSignals(listRowSignals(view)) || "none"}`);
  if (!row) return setText("#detail", view.status === "live" ? "filling the first window" : "no state yet");

  const [isOk, flag] = [row.quality === "ok", findCategory(config.quality_flags, row.quality)];
  const [title, age] = [formatLabel(row.state), formatDuration(view.row_age_s + view.elapsed)];
  findElement("#now").style.setProperty("--color", `var(--${findCategory(config.states, row.state).color})`);
  findElement("#state").style.setProperty("--word-length", Math.max(...title.split(" ").map((word) => word.length)));
  setText("#state", title);
  setText("#quality", isStale ? "not current" : isOk ? flag.title : "bad signal");
  setText(
    "#detail",
    !isOk ? flag.title : isStale ? "the last known state" : `for ${formatDuration(view.episode_duration_s)}`,
  );
  setText("#advice", isInterrupted(view) ? "" : flag.advice);
  setText("#explanation", row.explanation ?? "");
  setText("#state-age", `From the window that ended ${age} ago.`);
  setText("#latency", `${view.latency_ms.toFixed(1)} ms`);
  setText("#similarity", row.rest_similarity == null ? "" : `${Math.round(100 * row.rest_similarity)}% like rest`);
  config.states.slice(0, -1).forEach(({ name }, i) => {
    const percent = Math.round(100 * row[`p_${name}`]);
    setText(findElements("#bars b")[i], isOk ? `${percent}%` : "–");
    findElements("#bars .track > div")[i].style.width = `${percent}%`;
  });
}

function updateSignalReadings(view) {
  const { heart_rate_bpm, level_us, dropouts } = view.signals;
  setText("#heart-rate", heart_rate_bpm === null ? "–" : `${Math.round(heart_rate_bpm)} beats/min`);
  setText("#level", level_us === null ? "–" : `${level_us.toFixed(2)} µS`);
  for (const name of ["bvp", "eda"]) {
    const isStale = isInterrupted(view) || name in dropouts;
    const age = formatDuration(view.sample_age_s + view.elapsed + (dropouts[name] ?? 0));
    findElement(`#${name}`).classList.toggle("stale", isStale);
    setText(`#${name} .age`, !isStale ? "" : dropouts[name] === null ? "no samples" : `${age} ago`);
  }
}

function describeAppliedRest({ period, usable, was_interrupted }) {
  const usableDuration = usable.reduce((sum, [start, end]) => sum + end - start, 0);
  const interruption = was_interrupted ? " It ended early, when samples stopped." : "";
  return `rest ${formatPeriod(period)}, of which ${formatDuration(usableDuration)} is usable.${interruption}`;
}

function describeRejectedRest({ period, quality_flags, was_interrupted }) {
  const reasons = quality_flags.map((name) => findCategory(config.quality_flags, name).title).join("; ");
  const problem = reasons ? `had no usable window (${reasons})` : `was shorter than ${formatDuration(config.window_s)}`;
  return `Not recorded: ${was_interrupted ? "samples stopped, and " : ""}the rest ${formatPeriod(period)} ${problem}.`;
}

function describePendingRest(view, progress) {
  const { pending, is_planned } = view.rest;
  const subject = is_planned ? `The rest that --rest plans ${formatPeriod(pending)}` : "The rest";
  if (isInterrupted(view)) return `${subject} has stopped, because no samples are arriving.`;
  if (view.status === "waiting" || view.now_s < pending[0]) return `${subject} has not begun.`;
  const text = `Keep still: ${formatDuration(progress)} of ${formatDuration(pending[1] - pending[0])}.`;
  if (is_planned) return `${subject} is being recorded. ${text}`;
  return `Recording. ${text}${progress < config.window_s ? ` It can be finished after ${formatDuration(config.window_s)}.` : ""}`;
}

function describeRest(view, progress) {
  const { pending, applied, rejected } = view.rest;
  if (!config.uses_rest) return `The model ${config.model} uses no rest.`;
  const earlier = applied ? `The earlier rest still applies: the ${describeAppliedRest(applied)}` : "No rest applies.";
  if (pending) return `${describePendingRest(view, progress)} ${applied || isInterrupted(view) ? earlier : ""}`;
  if (rejected) return `${describeRejectedRest(rejected)} ${earlier}`;
  if (applied) return `Each window is compared with the ${describeAppliedRest(applied)}`;
  return "Sit still for up to five minutes. Later windows are compared with that rest.";
}

function updateRest(view) {
  const { pending, is_planned, applied } = view.rest;
  const [button, isLive] = [findElement("#rest button"), view.status === "live"];
  const progress = pending ? clampValue(view.now_s - pending[0], 0, pending[1] - pending[0]) : 0;
  button.disabled = !isLive || !config.uses_rest || Boolean(pending && (is_planned || progress < config.window_s));
  button.style.setProperty("--progress", `${pending && isLive ? (100 * progress) / (pending[1] - pending[0]) : 0}%`);
  setText(button, pending && !is_planned ? "Finish now" : applied ? "Record rest again" : "Record rest");
  setText("#rest-note", describeRest(view, progress).trim());
}

function updateAlerts(view) {
  const list = findElement("#alerts ul");
  const describeAlert = ({ state, alerted_s }) => `Alert at ${formatDuration(alerted_s)}: ${formatLabel(state)}`;
  findElement("#alerts .note").hidden = view.alerts.length > 0;
  view.alerts.toReversed().forEach((alert, i) => {
    const item = list.children[i] ?? list.appendChild(document.createElement("li"));
    const isActive = alert.is_current && !isRowStale(view);
    const phase = isActive
      ? "ongoing"
      : alert.is_open
        ? `last seen at ${formatDuration(alert.end_s)}`
        : `ended at ${formatDuration(alert.end_s)}`;
    item.classList.toggle("active", isActive);
    item.style.setProperty("--color", `var(--${findCategory(config.states, alert.state).color})`);
    setText(item, `${describeAlert(alert)} for ${formatDuration(alert.duration_s)}, ${phase}`);
  });
  if (view.alerts.length) setText("#announcement", describeAlert(view.alerts.at(-1)));
}

function updateReadings(view) {
  for (const update of [updateStatus, updateState, updateSignalReadings, updateRest, updateAlerts]) update(view);
}
