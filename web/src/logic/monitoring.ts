/** How well layers were monitored. A layer that nothing checked must never read as a healthy one. */
import type { AlarmKind, LayerAlarm, LayerSummary, Monitoring, PartLayer, Section } from "../api/types";

export type Completeness = "full" | "partial" | "none";

export function completenessOf({ by, reason }: Monitoring): Completeness {
  if (by === "none") return "none";
  return reason ? "partial" : "full";
}

export function describeMethod({ by, model_version }: Monitoring): string {
  const methods = {
    model: model_version == null ? "A model" : `Model version ${model_version}`,
    history: "The layers below",
    limit: "The fixed limit",
    none: "Nothing",
  };
  return methods[by];
}

/** Counts the live layers by how fully they were monitored. Imported layers are not counted. */
export function countByCompleteness(layers: LayerSummary[]): Record<Completeness, number> {
  const counts = { full: 0, partial: 0, none: 0 };
  for (const { monitoring } of layers) {
    if (monitoring) counts[completenessOf(monitoring)] += 1;
  }
  return counts;
}

export interface MonitoredSpan {
  first: number;
  last: number;
  monitoring: Monitoring;
}

const isSameMonitoring = (a: Monitoring, b: Monitoring) =>
  a.by === b.by && a.model_version === b.model_version && a.reason === b.reason;

/** Joins a part's consecutive live layers that were monitored alike. A missing layer breaks a span. */
export function monitoredSpans(layers: LayerSummary[]): MonitoredSpan[] {
  const spans: MonitoredSpan[] = [];
  for (const { layer, monitoring } of layers) {
    if (!monitoring) continue;
    const previous = spans.at(-1);
    if (previous?.last === layer - 1 && isSameMonitoring(previous.monitoring, monitoring))
      previous.last = layer;
    else spans.push({ first: layer, last: layer, monitoring });
  }
  return spans;
}

type CoveredLayer = Pick<PartLayer, "layer" | "dataset" | "coverage" | "monitoring">;

export type CoverageSpan = MonitoredSpan & Pick<PartLayer, "dataset" | "coverage">;

/** Like `monitoredSpans`, for the layers of a part's result, which several datasets may have recorded. */
export function coverageSpans(layers: CoveredLayer[]): CoverageSpan[] {
  const spans: CoverageSpan[] = [];
  for (const { layer, dataset, coverage, monitoring } of layers) {
    const previous = spans.findLast((span) => span.dataset === dataset);
    const continues =
      previous?.last === layer - 1 &&
      previous.coverage === coverage &&
      isSameMonitoring(previous.monitoring, monitoring);
    if (continues) previous.last = layer;
    else spans.push({ first: layer, last: layer, dataset, coverage, monitoring });
  }
  return spans;
}

export type LayerStatus =
  AlarmKind | "not_monitored" | "partly_monitored" | "no_readings" | "silent" | "unknown" | "in_control";

/**
 * A layer in progress is judged by its last section, and an ended one by all its alarms. `alarms` is
 * undefined until they have loaded. `isReceiving` says whether the build has sent sections lately.
 */
export function layerStatus(
  { monitoring, ended }: Pick<LayerSummary, "monitoring" | "ended">,
  last: Pick<Section, "alarm_kind" | "score"> | undefined,
  alarms: Pick<LayerAlarm, "kind">[] | undefined,
  isReceiving: boolean,
): LayerStatus {
  if (ended && alarms?.length) {
    // Readings that cannot be trusted put the layer's other alarms in doubt.
    return alarms.some(({ kind }) => kind === "sensor") ? "sensor" : alarms.at(-1)!.kind;
  }
  if (last?.alarm_kind) return last.alarm_kind;
  if (!monitoring) return "unknown";
  if (monitoring.by === "none") return "not_monitored";
  if (!last) return "no_readings";
  if (!ended && !isReceiving) return "silent";
  if (last.score == null) return monitoring.reason ? "partly_monitored" : "unknown";
  return ended && !alarms ? "unknown" : "in_control";
}
