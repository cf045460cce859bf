import type { Tally } from "../../api/types";
import { count, percent } from "../../logic/format";
import { fatesOf, holds } from "../../logic/readings";
import { type LayerRef, useRecordings } from "../../state/emission";
import { useView } from "../../state/view";
import { Segments } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/States";
import { Table } from "../ui/Table";

export const TallyTable = ({ tallies }: { tallies: Tally[] }) => (
  <Table
    label="What became of the readings"
    rows={fatesOf(tallies)}
    columns={[
      { title: "Readings", kind: "prose", cell: ({ title }) => title },
      { title: "Count", kind: "number", cell: ({ readings }) => count(readings) },
      { title: "Share", kind: "number", cell: ({ share }) => percent(share) },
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

export function Cleaning({ at }: { at: LayerRef }) {
  const view = useView();
  const scope = view.choice("tally", ["build"]) ?? "layer";
  const options = [
    ["layer", "This layer's file"],
    ["build", "Whole build"],
  ] as const;
  return (
    <Card
      title="What cleaning dropped"
      actions={
        <Segments
          label="Count over"
          value={scope}
          options={options}
          onChange={(tally) => view.set({ tally })}
        />
      }
    >
      <Loaded query={useRecordings(at)} height={200}>
        {(files) => (
          <TallyTable
            tallies={files
              .filter((file) => scope === "build" || (file.layer === at.layer && holds(file, at.part)))
              .map(({ tally }) => tally)}
          />
        )}
      </Loaded>
    </Card>
  );
}
