import { Upload } from "lucide-react";
import type { Dataset } from "../../api/types";
import { count, plural } from "../../logic/format";
import { useDatasets } from "../../state/datasets";
import { useAddress, useProcess } from "../../state/view";
import { Simulated } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { Time } from "../ui/Figures";
import { Card, PageHeader } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";

export const contentsOf = ({ kind, frames, labelled, porous, sections, parts }: Dataset) =>
  kind === "porosity"
    ? `${plural(frames, "frame")}, ${count(labelled)} labelled, ${count(porous)} porous`
    : `${plural(sections, "section")} of ${plural(parts, "part")}`;

export const ImportButton = () => (
  <LinkButton to={useAddress()(["import"])} icon={Upload} needs="upload" look="primary">
    Import data
  </LinkButton>
);

export const EmptyDataset = () => (
  <Empty title="This dataset is empty">
    Add files to it. If an import is running, its data shows here once all of it is stored.
  </Empty>
);

export function DatasetsPage() {
  return (
    <>
      <PageHeader
        title="Datasets"
        about="Each is the recording of one build: melt-pool frames, or emission sections."
      >
        <ImportButton />
      </PageHeader>
      <Loaded query={useDatasets(useProcess())}>
        {(datasets) =>
          datasets.length === 0 ? (
            <Empty title="No datasets yet" action={<ImportButton />}>
              Import a folder of melt-pool frames with their CT labels, or a powder-bed job folder with its
              parameter table.
            </Empty>
          ) : (
            <Card>
              <Table
                label="Datasets"
                rows={datasets.toReversed()}
                columns={[
                  {
                    title: "Name",
                    kind: "prose",
                    cell: ({ name, simulated }) => (
                      <div className="row">
                        <To path={["datasets", name]}>{name}</To>
                        <Simulated when={simulated} />
                      </div>
                    ),
                  },
                  { title: "Kind", cell: ({ kind }) => (kind === "porosity" ? "Frames" : "Emission") },
                  { title: "Contents", cell: contentsOf },
                  { title: "Layers", kind: "number", cell: ({ layers }) => count(layers) },
                  { title: "Created", kind: "number", cell: ({ created_at }) => <Time at={created_at} /> },
                ]}
              />
            </Card>
          )
        }
      </Loaded>
    </>
  );
}
