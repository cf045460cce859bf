/** Between a form's text and a run's settings. The service validates; this only translates. */
import type { Kind, Schemas, StudyRequest } from "../api/types";

export type Settings = Record<string, unknown>;
export type Edits = Record<string, string>;

export const textOf = (value: unknown): string =>
  value === null ? "" : typeof value === "string" ? value : JSON.stringify(value);

/** As on the command line: JSON, or else text. An empty field is null. */
export function parse(text: string): unknown {
  if (text.trim() === "") return null;
  try {
    return JSON.parse(text);
  } catch {
    return text.trim();
  }
}

/** The edits that differ from the preset. */
export const changes = (preset: Settings, edits: Edits): Settings =>
  Object.fromEntries(
    Object.entries(edits)
      .map(([key, text]) => [key, parse(text)] as const)
      .filter(([key, value]) => Object.hasOwn(preset, key) && textOf(value) !== textOf(preset[key])),
  );

/** A run's parameters as edits, to start another from them. */
export const editsFrom = (params: Record<string, string>): Edits =>
  Object.fromEntries(Object.entries(params).map(([key, text]) => [key, textOf(parse(text))]));

/** Taking a record makes the compiler miss any variant that the spec gains. */
const all = <T extends string>(variants: Record<T, 1>) => Object.keys(variants);

const FIT = {
  "fit.optimiser": all<Schemas["Optimiser"]>({ adam: 1, sgd: 1 }),
  "fit.schedule": all<Schemas["Schedule"]>({ cosine: 1, constant: 1 }),
};

export const CHOICES: Record<Kind, Record<string, string[]>> = {
  porosity: {
    ...FIT,
    input: all<Schemas["Input"]>({ window: 1, jet: 1 }),
    network: all<Schemas["NetworkKind"]>({ compact: 1, vgg16: 1 }),
    balance: all<Schemas["Balance"]>({ sampling: 1, copies: 1 }),
    decision: all<Schemas["PorosityConfig"]["decision"]>({ least_cost: 1, larger_probability: 1 }),
    "split.kind": all<Schemas["PorositySplitKind"]>({
      cross_validation: 1,
      layers: 1,
      forward: 1,
      by_dataset: 1,
      random: 1,
    }),
    "physics.coupling": all<Schemas["Coupling"]>({ coupled: 1, published: 1 }),
    "physics.method": all<Schemas["Method"]>({ all: 1, misclassified: 1, missed_pores: 1 }),
    "physics.mask": all<Schemas["Mask"]>({ current: 1, fixed: 1 }),
    "physics.ratio": all<Schemas["Ratio"]>({ simulated: 1, one: 1 }),
    "physics.statistics": all<Schemas["Population"]>({ training: 1, all: 1 }),
  },
  emission: {
    ...FIT,
    network: all<Schemas["EmissionNetwork"]>({ lstm: 1, bi_lstm: 1, mlp: 1, cnn1d: 1, cnn2d: 1 }),
    features: all<Schemas["Features"]>({ all: 1, statistical: 1, physical: 1 }),
    activation: ["", ...all<Schemas["Activation"]>({ relu: 1, selu: 1, prelu: 1 })],
    loss: all<Schemas["Loss"]>({ rmse: 1, mae: 1, mape: 1 }),
    "split.kind": all<Schemas["EmissionSplitKind"]>({
      forward: 1,
      fixed: 1,
      by_dataset: 1,
      by_layer: 1,
      by_part: 1,
    }),
  },
};

export interface Variation {
  setting: string;
  how: "grid" | "uniform" | "log";
  /** For a grid its values, and otherwise the two ends of the range; with commas between. */
  values: string;
}

export function searchSpace(variations: Variation[]): Pick<StudyRequest, "grid" | "random"> {
  const space: Required<Pick<StudyRequest, "grid" | "random">> = { grid: {}, random: {} };
  for (const { setting, how, values } of variations) {
    const parsed = values
      .split(",")
      .filter((text) => text.trim())
      .map(parse);
    const [min, max] = parsed;
    if (how === "grid") space.grid[setting] = parsed;
    else if (parsed.length === 2 && typeof min === "number" && typeof max === "number") {
      space.random[setting] = { min, max, log: how === "log" };
    } else throw new Error(`The range of ${setting} must be two numbers, such as 8, 64.`);
  }
  return space;
}
