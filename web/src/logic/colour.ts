/** Colours that readers with any common colour blindness can tell apart. */
import { rgb } from "d3-color";
import { interpolateInferno, interpolateRdBu, interpolateViridis } from "d3-scale-chromatic";
import type { Range } from "./scale";

export type Theme = "light" | "dark";

const STEPS = 256;

function sampled(colourAt: (share: number) => string) {
  const colours = Array.from({ length: STEPS }, (_, step) => rgb(colourAt(step / (STEPS - 1))));
  return {
    css: colours.map((colour) => colour.formatHex()),
    bytes: Uint8ClampedArray.from(colours.flatMap(({ r, g, b }) => [r, g, b, 255])),
  };
}

const RAMPS = {
  // Without its blackest end, which a dark ground would swallow.
  inferno: sampled((share) => interpolateInferno(0.1 + 0.9 * share)),
  viridis: sampled(interpolateViridis),
  diverging: sampled((share) => interpolateRdBu(1 - share)),
};

export interface ColourScale {
  ramp: keyof typeof RAMPS;
  range: Range;
}

function stepOf(value: number, [low, high]: Range): number {
  const share = high > low ? (value - low) / (high - low) : 0.5;
  return Math.round(Math.min(1, Math.max(0, share || 0)) * (STEPS - 1));
}

export const colourOf = (value: number, { ramp, range }: ColourScale) =>
  RAMPS[ramp].css[stepOf(value, range)]!;

export const gradient = (ramp: ColourScale["ramp"]) =>
  `linear-gradient(to right, ${RAMPS[ramp].css.filter((_, step) => step % 15 === 0).join(", ")})`;

/** RGBA bytes of a frame. Its invalid pixels, which read 0, stay transparent. */
export function paint(rows: number[][], { ramp, range }: ColourScale) {
  const { bytes } = RAMPS[ramp];
  const image = new Uint8ClampedArray(rows.length * (rows[0]?.length ?? 0) * 4);
  let at = 0;
  for (const row of rows) {
    for (const value of row) {
      const from = stepOf(value, range) * 4;
      if (value > 0)
        for (let channel = 0; channel < 4; channel++) image[at + channel] = bytes[from + channel]!;
      at += 4;
    }
  }
  return image;
}

/** Okabe and Ito's hues, with the blue lightened on a dark ground. A canvas cannot read the style sheet's. */
export const PALETTES = {
  light: {
    text: "#1a1d24",
    muted: "#5a6272",
    grid: "#e9ebf0",
    axis: "#c6cbd6",
    ground: "#ffffff",
    absent: "#e2e4e9",
    good: "#a9d1ec",
    bad: "#d55e00",
    undecidable: "#4d4d4d",
    expected: "#009e73",
    alarm: { hot: "#d55e00", cold: "#0072b2", sensor: "#b8a000" },
    series: ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#4d4d4d", "#a89b00"],
  },
  dark: {
    text: "#e7e9ee",
    muted: "#9aa3b4",
    grid: "#242933",
    axis: "#414959",
    ground: "#161a21",
    absent: "#343a47",
    good: "#2f6d96",
    bad: "#ff8a3d",
    undecidable: "#e7e9ee",
    expected: "#1fbf92",
    alarm: { hot: "#ff8a3d", cold: "#3f9fe8", sensor: "#f0e442" },
    series: ["#3f9fe8", "#e69f00", "#1fbf92", "#cc79a7", "#a9d9f5", "#ff8a3d", "#e7e9ee", "#f0e442"],
  },
};

export type Palette = (typeof PALETTES)[Theme];

const DASHES = [[], [6, 3], [2, 3]];

/** Once the hues are used up, they repeat with dashes. */
export const strokeOf = ({ series }: Palette, index: number) => ({
  colour: series[index % series.length]!,
  dash: DASHES[Math.floor(index / series.length) % DASHES.length]!,
});
