import type { Dataset, Schemas } from "../../api/types";
import { fixed, quantity } from "../../logic/format";
import { type LayerRef, useLayers, usePartAlarms, usePlate, useSections } from "../../state/emission";
import { useView } from "../../state/view";
import { ControlChart, SectionMap, SectionTrace } from "../charts/SectionCharts";
import { Segments, Select } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Stepper } from "../ui/Slider";
import { Empty, Loaded, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { Cleaning } from "./Cleaning";
import { ReadingsMap } from "./ReadingsMap";

const MAPS = [
  ["readings", "Heat map"],
  ["sections", "Sections"],
  ["cleaning", "Cleaning"],
] as const;

function PartAlarms({ at, hasChart }: { at: LayerRef; hasChart: boolean }) {
  const map = useView().text("map");
  return (
    <Card title={`Alarms in part ${at.part}`}>
      <PagedList
        query={usePartAlarms(at, at.part)}
        empty={
          <Empty title="No alarms">
            {hasChart
              ? "The control chart stays below its limit in every layer."
              : "Promote an emission model to have them found."}
          </Empty>
        }
      >
        {(alarms) => (
          <Table
            label="Alarms"
            short
            rows={alarms}
            isCurrent={({ layer }) => layer === at.layer}
            columns={[
              {
                title: "Layer",
                cell: ({ part, layer }) => (
                  <To path={["datasets", at.name]} view={{ part, layer, map }} replace>
                    Layer {layer}
                  </To>
                ),
              },
              {
                title: "Sections",
                kind: "number",
                cell: ({ section, cleared_section }) => `${section} to ${cleared_section ?? "now"}`,
              },
              { title: "Highest EWMA", kind: "number", cell: ({ ewma }) => fixed(ewma, 1) },
              { title: "Limit", kind: "number", cell: ({ limit }) => fixed(limit, 1) },
            ]}
          />
        )}
      </PagedList>
    </Card>
  );
}

function Layers({ dataset, all }: { dataset: Dataset; all: Schemas["LayerSummary"][] }) {
  const view = useView();
  const parts = [...new Set(all.map(({ part }) => part))];
  const part = view.choice("part", parts) ?? parts[0]!;
  const layers = all.filter((layer) => layer.part === part).map(({ layer }) => layer);
  const index = Math.max(0, layers.indexOf(view.number("layer") ?? NaN));
  const at = { process: dataset.process, name: dataset.name, part, layer: layers[index]! };
  const map = view.choice("map", ["sections", "cleaning"]) ?? "readings";
  const sections = useSections(at);
  const parameters = usePlate(dataset).data?.parts.find((other) => other.part === part);
  const version = sections.data?.findLast(({ model_version }) => model_version)?.model_version;
  const dots = (
    <Loaded query={sections} height={460}>
      {(sections) => <SectionMap sections={sections} height={460} />}
    </Loaded>
  );
  return (
    <>
      <Card>
        <div className="row">
          <Select
            aria-label="Part"
            value={part}
            options={parts.map((part) => [part, `Part ${part}`] as const)}
            onChange={(part) => view.set({ part })}
          />
          {parameters && (
            <span className="muted">
              {quantity(parameters.power_w, "W")} at {quantity(parameters.speed_mm_s, "mm/s")}
            </span>
          )}
          <span className="divider" />
          <Stepper
            label="Layer"
            index={index}
            length={layers.length}
            textOf={(at) => `${layers[at]} of ${layers.at(-1)}`}
            onChange={(at) => view.set({ layer: layers[at] })}
          />
        </div>
      </Card>
      <div className="columns">
        <Card
          title={`Layer ${at.layer}`}
          actions={<Segments label="Map" value={map} options={MAPS} onChange={(map) => view.set({ map })} />}
        >
          {map === "sections" ? dots : <ReadingsMap at={at} show={map} fallback={dots} />}
        </Card>
        <Card
          title="Sections"
          actions={version && <span className="note">Forecasts by model version {version}</span>}
        >
          <Loaded query={sections} height={500}>
            {(sections) => (
              <>
                <SectionTrace sections={sections} height={250} />
                <ControlChart sections={sections} height={190} />
              </>
            )}
          </Loaded>
        </Card>
      </div>
      <div className="columns">
        <Cleaning at={at} />
        <PartAlarms at={at} hasChart={!!version} />
      </div>
    </>
  );
}

export const EmissionDataset = ({ dataset }: { dataset: Dataset }) => (
  <Loaded query={useLayers(dataset)} height={560}>
    {(layers) => layers.length > 0 && <Layers dataset={dataset} all={layers} />}
  </Loaded>
);
