/** Emission alarms in words, and the sections that they cover. */
import type { AlarmKind, LayerAlarm, Section } from "../api/types";
import { count } from "./format";
import { stretches } from "./readings";
import type { Range } from "./scale";

export const KIND_TITLES: Record<AlarmKind, string> = {
  hot: "Too hot",
  cold: "Too cold",
  sensor: "Sensor fault",
};

export const ALARM_KINDS = Object.keys(KIND_TITLES) as AlarmKind[];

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

export const causeOf = ({ cause }: Pick<LayerAlarm, "cause">) => CAUSES[cause];

/** A layer's end raises these, so no section carries them in its `alarm_kind`. */
const END_CAUSES: LayerAlarm["cause"][] = ["drift", "reference", "weakened", "few_readings"];

type Extent = Pick<LayerAlarm, "kind" | "cause" | "section" | "cleared_section" | "ewma" | "limit">;

/** For `few_readings`, `ewma` and `limit` are the numbers of sections that came and that were expected. */
export function extentOf({ cause, section, cleared_section, ewma, limit }: Extent): string {
  if (cause === "few_readings") return `${count(ewma)} of ${count(limit)} came`;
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
    const ofLayer = raisedByEnd.find((alarm) => covers(alarm, section))?.kind;
    // A sensor fault explains whatever else was seen there.
    if (ofLayer === "sensor") return ofLayer;
    return sections[section]?.alarm_kind ?? ofLayer;
  });
  return ALARM_KINDS.map((kind) => ({ kind, ranges: stretches(kinds.map((other) => other === kind)) }));
}
