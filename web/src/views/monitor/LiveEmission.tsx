import { max } from "d3-array";
import type { Dataset, LayerSummary, SectionEvent } from "../../api/types";
import { currentLayer } from "../../logic/layers";
import { holds } from "../../logic/readings";
import { SLOW_POLL_MS } from "../../state/cache";
import { type LayerRef, useLayerContent, useLayers, useRecordings } from "../../state/emission";
import { useView } from "../../state/view";
import { ChartChoice, SectionCharts } from "../charts/SectionCharts";
import { ReadingsMap } from "../datasets/ReadingsMap";
import { Select } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { To } from "../ui/To";
import { LiveTiles } from "./LiveTiles";
import { MonitoringNotice } from "./Monitoring";

interface Props {
  dataset: Dataset;
  /** The latest section that an event has told of. */
  head: SectionEvent | undefined;
  /** Whether such an event has come lately. */
  isReceiving: boolean;
}

/** A layer's readings are stored when it ends, so the map follows a layer behind the beam. */
function LastLayer({ at }: { at: LayerRef }) {
  // No event tells of the last layer's end.
  const recordings = useRecordings(at, SLOW_POLL_MS);
  const layer = max(
    recordings.data?.filter((file) => file.blob && holds(file, at.part)) ?? [],
    ({ layer }) => layer,
  );
  return (
    <Card
      title={layer === undefined ? "Readings" : `Readings: part ${at.part}, layer ${layer}`}
      actions={
        <To path={["datasets", at.name]} view={{ part: at.part, layer }}>
          All layers
        </To>
      }
    >
      <Loaded query={recordings} height={430}>
        {() =>
          layer === undefined ? (
            <Empty title="No layer has ended">They come with the end of this part's first layer.</Empty>
          ) : (
            <ReadingsMap at={{ ...at, layer }} show="readings" />
          )
        }
      </Loaded>
    </Card>
  );
}

function Layer({ dataset, head, isReceiving, layers }: Props & { layers: LayerSummary[] }) {
  const view = useView();
  const parts = [...new Set(layers.map(({ part }) => part))];
  const held = view.choice("part", parts);
  const followed = held ? layers.filter(({ part }) => part === held) : layers;
  const content = useLayerContent(dataset, layers, currentLayer(followed, head?.last)!);
  const options = [
    ["", "Follow the beam"] as const,
    ...parts.map((part) => [part, `Stay on part ${part}`] as const),
  ];
  const choices = (
    <>
      <ChartChoice />
      <Select
        aria-label="Part"
        value={held ?? ""}
        options={options}
        onChange={(part) => view.set({ part })}
      />
    </>
  );
  return (
    <Loaded query={content} height={560}>
      {(content) => {
        const { part, layer } = content.summary;
        return (
          <>
            <MonitoringNotice layer={content.summary} />
            <LiveTiles
              dataset={dataset}
              layers={layers}
              content={content}
              head={head}
              isReceiving={isReceiving}
            />
            <div className="split level">
              <Card title={`Signal: part ${part}, layer ${layer}`} actions={choices}>
                <SectionCharts content={content} traceHeight={230} controlHeight={170} />
              </Card>
              <LastLayer at={{ process: dataset.process, name: dataset.name, part, layer }} />
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

export function LiveEmission(props: Props) {
  // No event tells of a healthy layer's end.
  const layers = useLayers(props.dataset, SLOW_POLL_MS);
  return (
    <Loaded query={layers} height={560}>
      {(layers) =>
        layers.length > 0 ? (
          <Layer {...props} layers={layers} />
        ) : (
          <Empty title="Nothing is monitored yet">No readings of this build have filled a section.</Empty>
        )
      }
    </Loaded>
  );
}
