import { greatest, max, sum } from "d3-array";
import type { SectionNews } from "../../api/events";
import type { Dataset, Schemas } from "../../api/types";
import { ABSENT, count, figure, fixed } from "../../logic/format";
import { holds } from "../../logic/readings";
import { SLOW_POLL_MS } from "../../state/cache";
import { type LayerRef, useLayers, useRecordings, useSections } from "../../state/emission";
import { useView } from "../../state/view";
import { ControlChart, SectionTrace } from "../charts/SectionCharts";
import { ReadingsMap } from "../datasets/ReadingsMap";
import { Select } from "../ui/Fields";
import { Tile, Tiles } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { To } from "../ui/To";

interface Props {
  dataset: Dataset;
  /** The latest section that an event has told of. */
  head: SectionNews | undefined;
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
      title={layer === undefined ? "Heat map" : `Heat map: part ${at.part}, layer ${layer}`}
      actions={
        <To path={["datasets", at.name]} view={{ part: at.part, layer }}>
          All layers
        </To>
      }
    >
      <Loaded query={recordings} height={430}>
        {() =>
          layer === undefined ? (
            <Empty title="No layer has ended">The map comes with the end of this part's first layer.</Empty>
          ) : (
            <ReadingsMap at={{ ...at, layer }} show="readings" />
          )
        }
      </Loaded>
    </Card>
  );
}

function Layer({ dataset, head, layers }: Props & { layers: Schemas["LayerSummary"][] }) {
  const view = useView();
  const parts = [...new Set(layers.map(({ part }) => part))];
  const held = view.choice("part", parts);
  const news = !held || head?.last.part === held ? head : undefined;
  const { part, layer } =
    news?.last ??
    greatest(layers.filter(({ part }) => !held || part === held).reverse(), ({ layer }) => layer)!;
  const at = { process: dataset.process, name: dataset.name, part, layer };
  const sections = useSections(at);
  // The titles go by the sections on view, which may still be those of the layer before.
  const shown = sections.data?.at(-1);
  const last = news?.last ?? shown;
  const forecast = news?.next ?? last?.forecast;
  // The list of layers is only renewed when another layer begins.
  const total = sum(layers, (one) =>
    shown?.part === one.part && shown.layer === one.layer ? shown.section + 1 : one.sections,
  );
  const where = `part ${shown?.part ?? part}, layer ${shown?.layer ?? layer}`;
  const options = [
    ["", "Follow the beam"] as const,
    ...parts.map((part) => [part, `Stay on part ${part}`] as const),
  ];
  return (
    <>
      <Tiles>
        <Tile title="Layer" note={`Part ${part}`}>
          {layer}
        </Tile>
        <Tile title="Sections" note="In this build">
          {count(total)}
        </Tile>
        <Tile title="Last section's mean" note="Sensor units">
          {fixed(last?.mean, 1)}
        </Tile>
        <Tile
          title={news?.next ? "Next section's forecast" : "Its forecast"}
          note={
            forecast ? `${fixed(forecast.low.mean, 1)} to ${fixed(forecast.high.mean, 1)}` : "None was made"
          }
        >
          {fixed(forecast?.mean, 1)}
        </Tile>
        <Tile
          title="Control chart"
          tone={last?.alarm && "bad"}
          note={last?.limit == null ? "No limit yet" : `${figure(last.ewma)}, limit ${figure(last.limit)}`}
        >
          {last?.limit == null ? ABSENT : last.alarm ? "Alarm" : "In control"}
        </Tile>
      </Tiles>
      <div className="split level">
        <Card
          title={`Forecasts: ${where}`}
          actions={
            <Select
              aria-label="Part"
              value={held ?? ""}
              options={options}
              onChange={(part) => view.set({ part })}
            />
          }
        >
          <Loaded query={sections} height={430}>
            {(sections) => (
              <>
                <SectionTrace sections={sections} height={200} />
                <ControlChart sections={sections} height={180} />
              </>
            )}
          </Loaded>
        </Card>
        <LastLayer at={at} />
      </div>
    </>
  );
}

export const LiveEmission = (props: Props) => (
  <Loaded query={useLayers(props.dataset)} height={560}>
    {(layers) =>
      layers.length ? (
        <Layer {...props} layers={layers} />
      ) : (
        <Empty title="No section yet">The stream has begun, but has not filled one.</Empty>
      )
    }
  </Loaded>
);
