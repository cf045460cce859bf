import type { Tally } from "../../api/types";
import { formatCount, formatPercent } from "../../logic/format";
import { cleaningBreakdown, fileHasPart } from "../../logic/readings";
import { type LayerRef, useRecordings } from "../../state/emission";
import { useViewState } from "../../state/view";
import { SegmentedControl } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/States";
import { Table } from "../ui/Table";

export const TallyTable = ({ tallies }: { tallies: Tally[] }) => (
  <Table
    label="What became of the readings"
    rows={cleaningBreakdown(tallies)}
    columns={[
      { title: "Readings", kind: "prose", cell: ({ title }) => title },
      { title: "Count", kind: "number", cell: ({ readings }) => formatCount(readings) },
      { title: "Share", kind: "number", cell: ({ share }) => formatPercent(share) },
      {
        title: "Share as a bar",
        kind: "actions",
        cell: ({ share }) => (
          <span className="gauge">
            <span style={{ left: 0, width: `${100 * share}%` }} />
          </span>
        ),
      },
    ]}
  />
);

export function Cleaning({ layerRef }: { layerRef: LayerRef }) {
  const view = useViewState();
  const scope = view.choice("tally", ["build"]) ?? "layer";
  const options = [
    ["layer", "This layer's file"],
    ["build", "Whole build"],
  ] as const;
  return (
    <Card
      title="What cleaning dropped"
      actions={
        <SegmentedControl
          label="Count over"
          value={scope}
          options={options}
          onChange={(tally) => view.set({ tally })}
        />
      }
    >
      <Loaded query={useRecordings(layerRef)} height={200}>
        {(files) => (
          <TallyTable
            tallies={files
              .filter(
                (file) =>
                  scope === "build" || (file.layer === layerRef.layer && fileHasPart(file, layerRef.part)),
              )
              .map(({ tally }) => tally)}
          />
        )}
      </Loaded>
    </Card>
  );
}
