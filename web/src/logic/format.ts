/** Numbers, times and sizes as people read them. */
import type { Position, Proportion } from "../api/types";

/** Shown in place of a missing value. */
export const ABSENT = "–";

export const EMISSION_LABEL = "Emission (sensor units)";

const wholeFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const significantFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const paddedFormat = new Intl.NumberFormat("en-US", {
  minimumSignificantDigits: 4,
  maximumSignificantDigits: 4,
});

/** Numbers outside this range of magnitudes are written with an exponent. */
const MIN_PLAIN = 1e-4;
const MAX_PLAIN = 1e9;
/** From here on, the whole part alone has four digits. */
const MIN_WITHOUT_DECIMALS = 1000;

/** Replaces a leading hyphen with the typographic minus sign. */
const withMinus = (text: string) => text.replace(/^-/, "−");

/** Four significant digits. The API sends non-finite metrics as strings, such as "NaN". */
export function formatNumber(value: number | string | null | undefined): string {
  if (value == null) return ABSENT;
  const number = Number(value);
  const size = Math.abs(number);
  if (Number.isNaN(number)) return "NaN";
  if (size === 0) return "0";
  if (size === Infinity) return number > 0 ? "∞" : "−∞";
  if (size < MIN_PLAIN || size >= MAX_PLAIN) return withMinus(number.toExponential(2));
  const format = size >= MIN_WITHOUT_DECIMALS ? wholeFormat : significantFormat;
  return withMinus(format.format(number));
}

/** Like `formatNumber`, but with up to `digits` significant digits. */
export function formatSignificant(value: number, digits: number): string {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < MIN_PLAIN || size >= MAX_PLAIN) return withMinus(value.toExponential(digits - 1));
  return withMinus(value.toLocaleString("en-US", { maximumSignificantDigits: digits }));
}

/** Like `formatNumber`, but a fraction keeps its trailing zeros, so that a column of scores lines up. */
export function formatScore(value: number | string | null | undefined): string {
  if (typeof value !== "number" || Number.isInteger(value)) return formatNumber(value);
  const size = Math.abs(value);
  const hasDecimals = size >= MIN_PLAIN && size < MIN_WITHOUT_DECIMALS;
  return hasDecimals ? withMinus(paddedFormat.format(value)) : formatNumber(value);
}

/** By their decimals. Making a format takes far longer than using it, and a table has thousands of cells. */
const fixedFormats: Intl.NumberFormat[] = [];

function fixedFormat(decimals: number): Intl.NumberFormat {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  fixedFormats[decimals] ??= new Intl.NumberFormat("en-US", digits);
  return fixedFormats[decimals];
}

export function formatFixed(value: number | null | undefined, decimals: number): string {
  if (value == null || !Number.isFinite(value)) return formatNumber(value);
  return withMinus(fixedFormat(decimals).format(value));
}

/** Rounding a tiny negative number gives −0, which would be written with its sign. */
export const withoutNegativeZero = (value: number) => (value === 0 ? 0 : value);

/** A difference, whose sign is always written. */
export function formatSigned(value: number | null | undefined, decimals: number): string {
  const plus = value != null && value > 0 ? "+" : "";
  return plus + formatFixed(value, decimals);
}

export const formatCount = (value: number) => wholeFormat.format(value);

/** The length of a list that is loaded in pages, with a plus sign if there are more. */
export const formatLoadedCount = (loaded: number, hasMore: boolean) =>
  formatCount(loaded) + (hasMore ? "+" : "");

export const plural = (value: number, noun: string) =>
  `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;

/** The form of a verb or a phrase that agrees with a count, as in "1 frame has" and "2 frames have". */
export const agreeing = (count: number, one: string, several: string) => (count === 1 ? one : several);

/** A range of two figures, or one figure if they read the same. */
export const formatSpan = (low: string, high: string) => (low === high ? low : `${low} to ${high}`);

export const formatPercent = (share: number | null | undefined, decimals = 1) =>
  share == null || !Number.isFinite(share) ? ABSENT : `${formatFixed(100 * share, decimals)}%`;

/** The confidence interval of a share. */
export const formatInterval = ({ low, high }: Proportion) =>
  `${formatPercent(low)} to ${formatPercent(high)}`;

export const formatCountOfTotal = ({ count, total }: Proportion) =>
  `${formatCount(count)} of ${formatCount(total)}`;

export const formatQuantity = (value: number | null | undefined, unit: string) =>
  value == null ? ABSENT : `${formatNumber(value)} ${unit}`;

const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];

export function formatBytes(size: number): string {
  const thousands = Math.floor(Math.log10(Math.max(1, size)) / 3);
  const power = Math.min(BYTE_UNITS.length - 1, thousands);
  const decimals = power === 0 ? 0 : 1;
  return `${formatFixed(size / 1000 ** power, decimals)} ${BYTE_UNITS[power]}`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 10) return `${formatFixed(Math.max(0, seconds), 1)} s`;
  const rounded = Math.round(seconds);
  if (rounded < 60) return `${rounded} s`;
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes} min ${rounded % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const secondsBetween = (start: string, end: string) => (Date.parse(end) - Date.parse(start)) / 1000;

// Swedish writes dates as ISO 8601 does, which no reader mistakes.
const localTimeFormat = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium" });

export const formatTime = (time: string) => localTimeFormat.format(new Date(time));

export function formatPosition({ layer, x_mm, y_mm, z_mm }: Position): string | undefined {
  const axes = Object.entries({ x: x_mm, y: y_mm, z: z_mm }).filter(([, value]) => value != null);
  const parts = [
    layer != null && `Layer ${layer}`,
    ...axes.map(([axis, value]) => `${axis} ${formatFixed(value, 2)} mm`),
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}

/** A name that says so if its data is simulated, for places that cannot show a badge. */
export const markedName = ({ name, simulated }: { name: string; simulated: boolean }) =>
  simulated ? `${name} (simulated)` : name;

export const shortHash = (hash: string) => hash.slice(0, 10);

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** The first suffix that matches a name gives its unit. */
const UNITS = [
  { suffix: "_c", unit: "°C" },
  { suffix: "area_px", unit: "px²" },
  { suffix: "_px", unit: "px" },
  { suffix: "_mm", unit: "mm" },
];

/** `peak_c` becomes "Peak (°C)". */
export function formatMeasureName(name: string): string {
  const unit = UNITS.find(({ suffix }) => name.endsWith(suffix))?.unit;
  const stem = unit ? name.slice(0, name.lastIndexOf("_")) : name;
  const words = stem.replaceAll("_", " ");
  const withSymbols = words.replace(/(\d) c /, "$1 °C ").replace(" percent", "%");
  const title = capitalised(withSymbols);
  return unit ? `${title} (${unit})` : title;
}

/** Orders `2` before `10`. */
export const compareNaturally = new Intl.Collator("en", { numeric: true }).compare;

const isNumberText = (text: string) => text.trim() !== "" && Number.isFinite(Number(text));

/** Orders the values of a parameter as the service does: numbers by their size, and then text. */
export function compareValues(left: string, right: string): number {
  if (isNumberText(left) && isNumberText(right)) return Number(left) - Number(right);
  if (isNumberText(left)) return -1;
  if (isNumberText(right)) return 1;
  return compareNaturally(left, right);
}
