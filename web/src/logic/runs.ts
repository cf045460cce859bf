/** What the dashboard knows about runs' fields. */
import type { Kind, Run, Status } from "../api/types";
import { naturally } from "./format";
import { parseField } from "./search";

export const isActive = (status: Status | undefined) => status === "scheduled" || status === "running";

/** A key may be any text, `constructor` included. */
export const own = <T>(map: Record<string, T>, key: string) =>
  Object.hasOwn(map, key) ? map[key] : undefined;

export function valueOf(run: Run, field: string): string | number | undefined {
  const { family, key } = parseField(field);
  return family && own(run[family], key);
}

/** A metric, if it is there and finite. */
export function metricOf(metrics: Run["metrics"] | null | undefined, key: string): number | undefined {
  const value = own(metrics ?? {}, key);
  return typeof value === "number" ? value : undefined;
}

export const keysOf = (runs: Run[], family: "metrics" | "params" | "tags") =>
  [...new Set(runs.flatMap((run) => Object.keys(run[family])))].sort(naturally);

export const fieldsOf = (runs: Run[]) =>
  (["metrics", "params", "tags"] as const).flatMap((family) =>
    keysOf(runs, family).map((key) => `${family}.${key}`),
  );

export const MAIN_METRIC: Record<Kind, { key: string; title: string }> = {
  porosity: { key: "test/pr_auc", title: "PR-AUC" },
  emission: { key: "test/rmse", title: "RMSE" },
};

const HEADLINES: Record<Kind, string[]> = {
  porosity: ["test/pr_auc", "test/pores_missed"],
  emission: ["test/rmse", "test/preview/rmse"],
};

/** The metrics to show before the user has chosen any. Other people's runs get their first few. */
export function headlineMetrics(runs: Run[]): string[] {
  const kinds = (["porosity", "emission"] as const).filter((kind) => runs.some((run) => run.kind === kind));
  const foreign = keysOf(
    runs.filter((run) => !run.kind),
    "metrics",
  ).slice(0, 3);
  return [...new Set([...kinds.flatMap((kind) => HEADLINES[kind]), ...foreign])];
}

export const LOSSES = ["train/loss", "validation/loss"];

/** Meltwatch's own runs log only their losses step by step. */
export function curveKeys(runs: Run[]): string[] {
  const foreign = keysOf(
    runs.filter((run) => !run.kind),
    "metrics",
  ).slice(0, 6);
  return [...new Set([...keysOf(runs, "metrics").filter((key) => LOSSES.includes(key)), ...foreign])];
}

export const differing = (runs: Run[]) =>
  keysOf(runs, "params").filter((key) => new Set(runs.map((run) => own(run.params, key))).size > 1);
