import { greatest, sum } from "d3-array";
import type { SectionNews } from "../../api/events";
import type { Dataset, Schemas } from "../../api/types";
import { ABSENT, count, figure, fixed } from "../../logic/format";
import { useLayers, useSections } from "../../state/emission";
import { useView } from "../../state/view";
import { ControlChart, SectionMap, SectionTrace } from "../charts/SectionCharts";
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

function Layer({ dataset, head, layers }: Props & { layers: Schemas["LayerSummary"][] }) {
  const view = useView();
  const parts = [...new Set(layers.map(({ part }) => part))];
  const held = view.choice("part", parts);
  const news = !held || head?.last.part === held ? head : undefined;
  const { part, layer } =
    news?.last ??
    greatest(layers.filter(({ part }) => !held || part === held).reverse(), ({ layer }) => layer)!;
  const sections = useSections({ process: dataset.process, name: dataset.name, part, layer });
  // The titles go by the sections on view, which may still be those of the layer before.
  const shown = sections.data?.at(-1);
  const [last, next] = [news?.last ?? shown, news?.next];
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
          {count(sum(layers, ({ sections }) => sections))}
        </Tile>
        <Tile title="Last section's mean" note="Sensor units">
          {fixed(last?.mean, 1)}
        </Tile>
        <Tile
          title="Next forecast"
          note={
            next ? `${fixed(next.low.mean, 1)} to ${fixed(next.high.mean, 1)}` : "Comes with the next section"
          }
        >
          {fixed(next?.mean, 1)}
        </Tile>
        <Tile
          title="Control chart"
          tone={last?.alarm && "bad"}
          note={last?.limit == null ? "No limit yet" : `${figure(last.ewma)}, limit ${figure(last.limit)}`}
        >
          {last?.limit == null ? ABSENT : last.alarm ? "Alarm" : "In control"}
        </Tile>
      </Tiles>
      <div className="split">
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
                <ControlChart sections={sections} height={160} />
              </>
            )}
          </Loaded>
        </Card>
        <Card
          title="Sections on the plate"
          actions={
            <To path={["datasets", dataset.name]} view={{ part, layer }}>
              All layers
            </To>
          }
        >
          <Loaded query={sections} height={430}>
            {(sections) => <SectionMap sections={sections} height={360} />}
          </Loaded>
        </Card>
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
