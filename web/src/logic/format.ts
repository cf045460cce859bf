/** Numbers, times and sizes as people read them. */
import type { Position } from "../api/types";

export const ABSENT = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const significant = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const withMinus = (text: string) => text.replace(/^-/, "−");

/** Four significant digits. The API spells non-finite metrics as strings, and they are shown for what they are. */
export function figure(value: number | string | null | undefined): string {
  if (value == null) return ABSENT;
  const number = Number(value);
  const size = Math.abs(number);
  if (Number.isNaN(number)) return "NaN";
  if (size === 0) return "0";
  if (size === Infinity) return number > 0 ? "∞" : "−∞";
  if (size < 1e-4 || size >= 1e9) return withMinus(number.toExponential(2));
  return withMinus((size >= 1000 ? whole : significant).format(number));
}

const padded = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 4, maximumSignificantDigits: 4 });

/** A figure for a column of scores: its trailing zeros stay, unless it is a count. */
export function score(value: number | string | null | undefined): string {
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  return isFraction && Math.abs(value) >= 1e-4 && Math.abs(value) < 1000
    ? withMinus(padded.format(value))
    : figure(value);
}

export function fixed(value: number | null | undefined, decimals: number): string {
  if (value == null || !Number.isFinite(value)) return figure(value);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return withMinus(value.toLocaleString("en-US", digits));
}

/** A difference, whose sign is always written. */
export const signed = (value: number | null | undefined, decimals: number) =>
  (value != null && value > 0 ? "+" : "") + fixed(value, decimals);

export const count = (value: number) => whole.format(value);

export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (share: number | null | undefined, decimals = 1) =>
  share == null || !Number.isFinite(share) ? ABSENT : `${fixed(100 * share, decimals)}%`;

export const quantity = (value: number | null | undefined, unit: string) =>
  value == null ? ABSENT : `${figure(value)} ${unit}`;

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, size)) / 3));
  return `${fixed(size / 1000 ** power, power && 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds: number): string {
  if (seconds < 10) return `${fixed(Math.max(0, seconds), 1)} s`;
  const rounded = Math.round(seconds);
  if (rounded < 60) return `${rounded} s`;
  if (rounded < 3600) return `${Math.floor(rounded / 60)} min ${rounded % 60} s`;
  return `${Math.floor(rounded / 3600)} h ${Math.floor(rounded / 60) % 60} min`;
}

export const secondsBetween = (start: string, end: string) => (Date.parse(end) - Date.parse(start)) / 1000;

// Swedish writes dates as ISO 8601 does, which no reader mistakes.
const local = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium" });

export const moment = (time: string) => local.format(new Date(time));

export function placeOf({ layer, x_mm, y_mm, z_mm }: Position): string | undefined {
  const axes = Object.entries({ x: x_mm, y: y_mm, z: z_mm }).filter(([, value]) => value != null);
  const parts = [
    layer != null && `Layer ${layer}`,
    ...axes.map(([axis, value]) => `${axis} ${fixed(value, 2)} mm`),
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}

export const shortHash = (hash: string) => hash.slice(0, 10);

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

const UNITS: [suffix: string, unit: string][] = [
  ["_c", "°C"],
  ["area_px", "px²"],
  ["_px", "px"],
  ["_mm", "mm"],
];

/** `peak_c` becomes "Peak (°C)". */
export function titled(name: string): string {
  const unit = UNITS.find(([suffix]) => name.endsWith(suffix))?.[1];
  const words = (unit ? name.slice(0, name.lastIndexOf("_")) : name).replaceAll("_", " ");
  return (
    capitalised(words.replace(/(\d) c /, "$1 °C ").replace(" percent", "%")) + (unit ? ` (${unit})` : "")
  );
}

/** Orders `2` before `10`. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
