// Canvas charts on a time axis, shared by the live page and the report. Times are in seconds.
// A category is {title, color, pattern}, as in descriptions.py. A segment is {start, end, ...}, sorted and disjoint.
"use strict";

const GUTTER_REM = 2.7;
const AXIS_REM = 1.3;
const MIN_TICK_SPACING_REM = 4.8;
const MIN_EVENT_SPACING = 4; // CSS pixels
const MAX_SAMPLES_PER_COLUMN = 4; // a denser series is drawn as its envelope
const PRINT_PIXEL_RATIO = 3;
const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const PATTERN_SIZE = 8;
const PATTERNS = [
  // SVG paths on one tile
  "",
  "M-4 4l8-8M0 8l8-8M4 12l8-8",
  "M1 2h2M5 6h2",
  "M0 4h8",
  "M4-4l8 8M0 0l8 8M-4 4l8 8",
  "M4 0v8",
  "M0 4h8M4 0v8",
  "M0 0l8 8M0 8l8-8",
];

const getPixelRatio = () => (document.documentElement.matches(".print") ? PRINT_PIXEL_RATIO : devicePixelRatio);

/** Clears `canvas` and fits its bitmap to its box. Returns a context that draws in CSS pixels. */
function resetCanvas(canvas) {
  const [ratio, { width, height }] = [getPixelRatio(), canvas.getBoundingClientRect()];
  canvas.width = Math.round(width * ratio);
  canvas.height = Math.round(height * ratio);
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  return { context, width, height, ratio };
}

const fillCache = new Map();

/** Returns a category's color overlaid with its pattern, which tells it apart without color. */
function getFill({ color, pattern }) {
  const [background, foreground, ratio] = [getThemeColor(color), getThemeColor("card"), getPixelRatio()];
  const key = [background, foreground, pattern, ratio].join();
  if (!fillCache.has(key)) {
    const size = Math.round(PATTERN_SIZE * ratio);
    const context = Object.assign(document.createElement("canvas"), { width: size, height: size }).getContext("2d");
    context.scale(size / PATTERN_SIZE, size / PATTERN_SIZE);
    Object.assign(context, { fillStyle: background, strokeStyle: `${foreground}90`, lineWidth: 1.1 });
    context.fillRect(0, 0, PATTERN_SIZE, PATTERN_SIZE);
    context.stroke(new Path2D(PATTERNS[pattern]));
    const fill = context.createPattern(context.canvas, "repeat");
    fill.setTransform(new DOMMatrix().scale(1 / ratio));
    fillCache.set(key, fill);
  }
  return fillCache.get(key);
}

/** Draws the legends' swatches, and colors the bars. */
function drawSwatches() {
  for (const bar of findElements(".track")) bar.style.setProperty("--color", `var(--${bar.dataset.color})`);
  for (const canvas of findElements("canvas.swatch")) {
    const { context, width, height } = resetCanvas(canvas);
    context.fillStyle = getFill(canvas.dataset);
    context.fillRect(0, 0, width + 1, height + 1);
  }
}

/** Lists the multiples of `step` from `start` to `end`, where `origin` is added to each time first. */
function listTickTimes(start, end, step, origin = 0) {
  const first = Math.ceil((start + origin) / step);
  const count = Math.max(Math.floor((end + origin) / step) - first + 1, 0);
  return Array.from({ length: count }, (_, i) => (first + i) * step - origin);
}

const findMaxIndex = (values) => values.indexOf(Math.max(...values));

/** One drawing of `canvas` from `start` to `end`. `listTicks(start, end, step)` returns [time, text] pairs. */
class Chart {
  constructor(canvas, start, end, listTicks = null) {
    const { context, width, height, ratio } = resetCanvas(canvas);
    const rem = getRemPixels();
    const left = Math.round(GUTTER_REM * rem * ratio) / ratio;
    Object.assign(this, { context, ratio, rem, start, end, left, width: width - left });
    Object.assign(context, { font: `${0.72 * rem}px ${getComputedStyle(canvas).fontFamily}`, lineJoin: "round" });
    context.textBaseline = "middle";
    this.height = height - (listTicks ? AXIS_REM * rem : 0);
    this.columnCount = Math.max(Math.round(this.width * ratio), 1); // of device pixels
    if (listTicks) this.drawAxis(listTicks);
  }

  timeToX(time) {
    return this.left + ((time - this.start) / (this.end - this.start)) * this.width;
  }

  columnToX(column) {
    return this.left + column / this.ratio;
  }

  /** Returns the function from a value in [low, high] to its y. */
  createScale([low, high]) {
    const margin = 0.35 * this.rem;
    return (value) => margin + ((high - value) / (high - low)) * (this.height - 2 * margin);
  }

  drawText(text, x, y, textAlign, maxWidth) {
    Object.assign(this.context, { textAlign, fillStyle: getThemeColor("faint") });
    this.context.fillText(text, x, y, maxWidth);
  }

  drawAxis(listTicks) {
    const minStep = ((this.end - this.start) * MIN_TICK_SPACING_REM * this.rem) / this.width;
    const step = TICK_STEPS.find((seconds) => seconds >= minStep) ?? Math.ceil(minStep / 86400) * 86400;
    let textEnd = 0;
    for (const [time, text] of listTicks(Math.max(this.start, 0), this.end, step)) {
      const [x, halfWidth] = [this.timeToX(time), this.context.measureText(text).width / 2];
      this.context.fillStyle = getThemeColor("grid");
      this.context.fillRect(x, 0, 1, this.height + 3);
      if (x - halfWidth < textEnd || x + halfWidth > this.left + this.width) continue;
      this.drawText(text, x, this.height + 0.85 * this.rem, "center");
      textEnd = x + halfWidth + 4;
    }
  }

  /** Writes the labels of the top and the bottom of the plot in the gutter. */
  drawValueLabels(topText, bottomText) {
    const [x, inset] = [this.left - 0.3 * this.rem, 0.45 * this.rem];
    this.drawText(topText, x, inset, "right", x);
    this.drawText(bottomText, x, this.height - inset, "right", x);
  }

  /** Runs `draw(context)` clipped to the plot, with `style` assigned to the context. */
  drawClipped(style, draw) {
    const { context } = this;
    context.save();
    context.beginPath();
    context.rect(this.left, 0, this.width, this.height);
    context.clip();
    context.beginPath();
    draw(Object.assign(context, style));
    context.restore();
  }

  shadePeriods(periods, color = `${getThemeColor("ink")}18`) {
    this.drawClipped({ fillStyle: color }, (context) => {
      for (const [start, end] of periods) {
        context.fillRect(this.timeToX(start), 0, this.timeToX(end) - this.timeToX(start), this.height);
      }
    });
  }

  drawDashedLines(times) {
    this.drawClipped({ strokeStyle: getThemeColor("ink") }, (context) => {
      context.setLineDash([3, 3]);
      for (const time of times) {
        context.moveTo(this.timeToX(time), 0);
        context.lineTo(this.timeToX(time), this.height);
      }
      context.stroke();
    });
  }

  /** For each column, sums `getWeight(segment, category index)` times the fraction of it that the segment covers. */
  sumByColumn(segments, categoryCount, getWeight) {
    const sums = Array.from({ length: this.columnCount }, () => new Array(categoryCount).fill(0));
    const toColumn = (time) => clampValue((time - this.start) / (this.end - this.start), 0, 1) * this.columnCount;
    for (let i = findFirstIndex(segments, ({ end }) => end > this.start); segments[i]?.start < this.end; i++) {
      const [from, to] = [toColumn(segments[i].start), toColumn(segments[i].end)];
      for (let column = Math.floor(from); column < to; column++) {
        const overlap = Math.min(to, column + 1) - Math.max(from, column);
        for (let index = 0; index < categoryCount; index++)
          sums[column][index] += overlap * getWeight(segments[i], index);
      }
    }
    return sums;
  }

  /** Fills each column with its commonest category, and names each run that is wide enough. `key` holds the index. */
  drawRibbon(segments, categories, key) {
    this.shadePeriods([[this.start, this.end]], getThemeColor("grid"));
    const sums = this.sumByColumn(segments, categories.length, (segment, index) => +(segment[key] === index));
    const modes = sums.map((column) => (column.some(Boolean) ? findMaxIndex(column) : -1));
    const fills = categories.map(getFill);
    for (let first = 0, next = 0; first < modes.length; first = next) {
      while (modes[next] === modes[first]) next++;
      if (modes[first] < 0) continue;
      const [x, width] = [this.columnToX(first), (next - first) / this.ratio];
      this.context.fillStyle = fills[modes[first]];
      this.context.fillRect(x, 0, width, this.height);
      this.drawRunTitle(categories[modes[first]], x, width);
    }
  }

  drawRunTitle({ title, color }, x, runWidth) {
    const { context, rem, height } = this;
    const width = context.measureText(title).width + 0.6 * rem;
    if (width > runWidth) return;
    context.fillStyle = getThemeColor(color);
    context.fillRect(x + (runWidth - width) / 2, 0, width, height);
    Object.assign(context, { fillStyle: "#0b1020", textAlign: "center" }); // every category's color is light enough
    context.fillText(title, x + runWidth / 2, height / 2);
  }

  /** Stacks each column's mean `getProbability(segment, category index)`, with the first category at the bottom. */
  stackProbabilities(segments, categories, getProbability) {
    const sums = this.sumByColumn(segments, categories.length, getProbability);
    const bottoms = sums.map(() => this.height);
    categories.forEach((category, index) => {
      this.drawClipped({ fillStyle: getFill(category) }, (context) => {
        sums.forEach((column, i) => {
          if (!column[index]) return;
          bottoms[i] -= column[index] * this.height;
          context.rect(this.columnToX(i), bottoms[i], 1 / this.ratio, column[index] * this.height);
        });
        context.fill();
      });
    });
  }

  /** Draws the fraction of each column for which `getIndex(segment)` is each of `categories`. */
  drawFractions(segments, categories, getIndex) {
    this.shadePeriods([[this.start, this.end]], getThemeColor("grid"));
    this.stackProbabilities(segments, categories, (segment, index) => +(getIndex(segment) === index));
  }

  /** Lists the visible part of `series` as [x, min, max]: one for each sample or, where they are denser, each column. */
  listPoints(series) {
    const columnDuration = (this.end - this.start) / this.columnCount;
    const { start_s, rate_hz, values } =
      columnDuration * series.overview.rate_hz > 2 * MAX_SAMPLES_PER_COLUMN ? series.overview : series;
    const toIndex = (time) => clampValue(Math.ceil((time - start_s) * rate_hz), 0, values.length);
    if (columnDuration * rate_hz < MAX_SAMPLES_PER_COLUMN) {
      const first = Math.max(toIndex(this.start) - 1, 0);
      const visible = values.subarray(first, toIndex(this.end) + 1);
      return Array.from(visible, (value, i) => [this.timeToX(start_s + (first + i) / rate_hz), value, value]);
    }
    return Array.from({ length: this.columnCount }, (_, column) => {
      const [first, end] = [column, column + 1].map((edge) => toIndex(this.start + edge * columnDuration));
      let [min, max] = [Infinity, -Infinity];
      for (let i = first; i < end; i++) {
        if (values[i] < min) min = values[i];
        if (values[i] > max) max = values[i];
      }
      return min <= max ? [this.columnToX(column + 0.5), min, max] : [NaN, NaN, NaN];
    });
  }

  /** Draws `series` scaled to its visible range, broken where samples are missing. Returns that range, or null. */
  drawSeries(series, color, { lineWidth = 1.3, minRange = 0, outlierFraction = 0 } = {}) {
    const points = this.listPoints(series);
    const finite = points.filter(([, min]) => !Number.isNaN(min));
    if (!finite.length) return null;
    const outlierCount = Math.floor(outlierFraction * finite.length);
    const low = Float32Array.from(finite, (point) => point[1]).sort()[outlierCount];
    const high = Float32Array.from(finite, (point) => point[2])
      .sort()
      .at(-1 - outlierCount);
    const padding = high > low || minRange ? Math.max(minRange - (high - low), 0) / 2 : Math.abs(low) / 100 || 1;
    const range = [low - padding, high + padding];
    const valueToY = this.createScale(range);
    this.drawClipped({ strokeStyle: color, fillStyle: color, lineWidth }, (context) => {
      const isEnvelope = finite.some(([, min, max]) => min < max);
      points.forEach(([x, min, max], i) => {
        if (Number.isNaN(min)) return;
        const [, previousMin, previousMax] = Number.isNaN(points[i - 1]?.[1] ?? NaN) ? [] : points[i - 1];
        if (isEnvelope) {
          // one bar for each column, which touches the previous one: far faster than a zigzag
          const [top, bottom] = [Math.max(max, previousMin ?? max), Math.min(min, previousMax ?? min)].map(valueToY);
          context.fillRect(x - 0.5 / this.ratio, top - lineWidth / 2, 1 / this.ratio, bottom - top + lineWidth);
        } else context[previousMin === undefined ? "moveTo" : "lineTo"](x, valueToY(min));
      });
      context.stroke();
    });
    return range;
  }

  /** Labels `range` with as many digits as tell its ends apart. */
  drawRangeLabels([low, high]) {
    const digits = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low))) + 2;
    const { format } = new Intl.NumberFormat("en", {
      notation: "compact",
      maximumSignificantDigits: clampValue(digits, 2, 6),
    });
    this.drawValueLabels(format(high), format(low));
  }

  /** Marks `events` on `series` with a dot or, if rejected, a cross. Returns false if they are too dense to draw. */
  drawEvents({ times, isRejected }, series, range) {
    const [first, end] = [this.start, this.end].map((edge) => findFirstIndex(times, (time) => time >= edge));
    if ((end - first) * MIN_EVENT_SPACING > this.width) return false;
    const [valueToY, radius] = [this.createScale(range), 0.16 * this.rem];
    const [dots, crosses] = [new Path2D(), new Path2D()];
    for (let i = first; i < end; i++) {
      const value = series.values[Math.round((times[i] - series.start_s) * series.rate_hz)];
      const [x, y] = [
        this.timeToX(times[i]),
        valueToY(clampValue(Number.isFinite(value) ? value : -Infinity, ...range)),
      ];
      const size = 3 * radius;
      if (isRejected[i])
        crosses.addPath(new Path2D(`M${x - size / 2} ${y - size / 2}l${size} ${size}m0 ${-size}l${-size} ${size}`));
      else {
        dots.moveTo(x, y);
        dots.arc(x, y, radius, 0, 2 * Math.PI);
      }
    }
    this.drawClipped(
      { fillStyle: getThemeColor("ink"), strokeStyle: getThemeColor("rejected"), lineWidth: 2 },
      (context) => {
        context.fill(dots);
        context.stroke(crosses);
      },
    );
    return true;
  }
}

/** Draws the lanes #states, #probabilities and #reasons. A row is a segment with `state`, `quality` and `probabilities`. */
function drawStateLanes(createChart, rows, states, qualityFlags) {
  createChart("#states").drawRibbon(rows, states, "state");
  createChart("#reasons").drawFractions(rows, qualityFlags.slice(1), (row) => row.quality - 1);
  const chart = createChart("#probabilities", true);
  chart.stackProbabilities(rows, states.slice(0, -1), (row, index) => row.probabilities[index]);
  chart.drawValueLabels("100%", "0%");
  return chart;
}
