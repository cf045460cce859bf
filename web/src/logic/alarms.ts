/** Emission alarms in words, and the sections that they cover. */
import type { AlarmKind, LayerAlarm, Section } from "../api/types";
import { formatCount } from "./format";
import { type Range, stretches } from "./scale";

export const ALARM_TITLES: Record<AlarmKind, string> = {
  hot: "Too hot",
  cold: "Too cold",
  sensor: "Sensor fault",
};

export const ALARM_KINDS = Object.keys(ALARM_TITLES) as AlarmKind[];

const CAUSES: Record<LayerAlarm["cause"], string> = {
  local: "A stretch differs from the layers below",
  level: "The whole layer differs from those below",
  drift: "The level has drifted over the last layers",
  reference: "The level is far from its reference",
  limit: "The fixed limit is passed",
  forecast: "The forecasts pass their limit",
  dead: "The sensor is dead",
  stuck: "The sensor is stuck",
  saturated: "The sensor is saturated",
  weakened: "The signal fell at once and stayed low",
  few_readings: "Far fewer readings than expected",
};

export const describeCause = ({ cause }: Pick<LayerAlarm, "cause">) => CAUSES[cause];

/** Alarms with these causes are raised when a layer ends, so no section has them in its `alarm_kind`. */
const END_CAUSES: LayerAlarm["cause"][] = ["drift", "reference", "weakened", "few_readings"];

type Extent = Pick<LayerAlarm, "kind" | "cause" | "section" | "cleared_section" | "ewma" | "limit">;

/**
 * Describes the sections that an alarm covers. For the cause `few_readings`, the fields `ewma` and `limit`
 * hold the numbers of sections that came and that were expected.
 */
export function describeExtent({ cause, section, cleared_section, ewma, limit }: Extent): string {
  if (cause === "few_readings") return `${formatCount(ewma)} of ${formatCount(limit)} came`;
  if (cleared_section == null) return `Standing since ${section}`;
  // The section that cleared it is the first that it does not cover.
  const last = cleared_section - 1;
  return last > section ? `${section} to ${last}` : `${section}`;
}

/** An alarm about missing readings covers the sections that never came. */
function covers(alarm: Extent, section: number): boolean {
  const end = alarm.cause === "few_readings" ? alarm.limit : (alarm.cleared_section ?? Infinity);
  return alarm.section <= section && section < end;
}

/** The stretches of a layer of `length` sections that are under each kind of alarm. They never overlap. */
export function alarmedStretches(
  sections: Pick<Section, "alarm_kind">[],
  alarms: Extent[],
  length: number,
): { kind: AlarmKind; ranges: Range[] }[] {
  const raisedByEnd = alarms.filter(({ cause }) => END_CAUSES.includes(cause));
  const kinds = Array.from({ length }, (_, section) => {
    const layerKind = raisedByEnd.find((alarm) => covers(alarm, section))?.kind;
    // A sensor fault explains whatever else was seen there.
    if (layerKind === "sensor") return layerKind;
    return sections[section]?.alarm_kind ?? layerKind;
  });
  return ALARM_KINDS.map((kind) => {
    const isAlarmed = kinds.map((other) => other === kind);
    return { kind, ranges: stretches(isAlarmed) };
  });
}
