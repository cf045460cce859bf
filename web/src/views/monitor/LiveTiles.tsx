import type { LayerSummary, Section, SectionEvent } from "../../api/types";
import { ALARM_TITLES } from "../../logic/alarms";
import { ABSENT, formatCount, formatFixed, formatLoadedCount, plural } from "../../logic/format";
import { isSameLayer } from "../../logic/layers";
import { countByCompleteness, type LayerStatus, layerStatus } from "../../logic/monitoring";
import type { DatasetRef } from "../../state/datasets";
import { type LayerContent, useProblems } from "../../state/emission";
import { ALARM_TONES, type Tone } from "../ui/Badge";
import { Tile, Tiles } from "../ui/Values";

const STATUSES: Record<LayerStatus, { title: string; tone?: Tone }> = {
  hot: { title: ALARM_TITLES.hot, tone: ALARM_TONES.hot },
  cold: { title: ALARM_TITLES.cold, tone: ALARM_TONES.cold },
  sensor: { title: ALARM_TITLES.sensor, tone: ALARM_TONES.sensor },
  not_monitored: { title: "Not monitored", tone: "bad" },
  partly_monitored: { title: "Partly checked", tone: "warn" },
  no_readings: { title: "No readings", tone: "warn" },
  silent: { title: "No new data", tone: "warn" },
  unknown: { title: ABSENT },
  in_control: { title: "In control" },
};

function statusNote({ alarms }: LayerContent, last: Section | undefined) {
  if (alarms?.length) return `${plural(alarms.length, "alarm")} in this layer`;
  return last?.score == null ? "No score" : `Score ${formatFixed(last.score, 2)}, limits ±1`;
}

function UnmonitoredTile({ layers }: { layers: LayerSummary[] }) {
  const { full, partial, none } = countByCompleteness(layers);
  const all = `Of ${formatCount(full + partial + none)}`;
  return (
    <Tile
      title="Unmonitored layers"
      tone={none > 0 && "bad"}
      note={partial ? `${all}; ${formatCount(partial)} partly` : all}
    >
      {formatCount(none)}
    </Tile>
  );
}

function ProblemsTile({ dataset }: { dataset: DatasetRef }) {
  const { data: problems, hasNextPage } = useProblems(dataset);
  return (
    <Tile title="Problems" tone={!!problems?.length && "warn"} note="With files or rows">
      {problems ? formatLoadedCount(problems.length, hasNextPage) : ABSENT}
    </Tile>
  );
}

interface Props {
  dataset: DatasetRef;
  layers: LayerSummary[];
  content: LayerContent;
  head: SectionEvent | undefined;
  isReceiving: boolean;
}

export function LiveTiles({ dataset, layers, content, head, isReceiving }: Props) {
  const { summary, sections, alarms } = content;
  // Events run ahead of the list of sections, and only they have the next forecast.
  const latestEvent = head && !summary.ended && isSameLayer(head.last, summary) ? head : undefined;
  const last = latestEvent?.last ?? sections.at(-1);
  const expected = last?.expected;
  const forecast = latestEvent?.next ?? last?.forecast;
  const status = STATUSES[layerStatus(summary, last, alarms, isReceiving)];
  return (
    <Tiles>
      <Tile title="Layer" note={`Part ${summary.part}, ${summary.ended ? "ended" : "in progress"}`}>
        {summary.layer}
      </Tile>
      <Tile title="Status" tone={status.tone} note={statusNote(content, last)}>
        {status.title}
      </Tile>
      <Tile
        title="Last section's mean"
        note={
          expected
            ? `Band ${formatFixed(expected.low, 1)} to ${formatFixed(expected.high, 1)}`
            : "Sensor units"
        }
      >
        {formatFixed(last?.mean, 1)}
      </Tile>
      <Tile
        title={latestEvent?.next ? "Next forecast" : "Its forecast"}
        note={
          forecast
            ? `${formatFixed(forecast.low.mean, 1)} to ${formatFixed(forecast.high.mean, 1)}`
            : "None was made"
        }
      >
        {formatFixed(forecast?.mean, 1)}
      </Tile>
      <UnmonitoredTile layers={layers} />
      <ProblemsTile dataset={dataset} />
    </Tiles>
  );
}
