import { sum } from "d3-array";
import { X } from "lucide-react";
import type { Kind } from "../../api/types";
import { bytes, plural } from "../../logic/format";
import { type Intake, TABLE_FIELDS } from "../../logic/intake";
import type { Picked } from "../../state/files";
import { Button } from "../ui/Button";
import { FileButton } from "../ui/DropZone";
import { Table } from "../ui/Table";

const TABLES = {
  labels: ["Label table", "CT results, with the columns frame and label. Training needs them."],
  simulation: ["Simulation table", "Optional: melt pools from your own FEA."],
  parameters: ["Parameter table", "With the columns part, power_w and speed_mm_s. A new dataset needs it."],
  episodes: ["Episode table", "Optional: known overheating, to score alarms against."],
} as const;

interface Props {
  kind: Kind;
  files: Intake<Picked>;
  onChange: (files: Intake<Picked>) => void;
}

const describe = (files: Picked[]) =>
  `${files.length === 1 ? files[0]!.path : plural(files.length, "file")} (${bytes(sum(files, ({ file }) => file.size))})`;

/** Which file goes into which field of the import. */
export function ChosenFiles({ kind, files, onChange }: Props) {
  const rows = [
    {
      title: kind === "porosity" ? "Frames" : "Readings",
      hint: "None chosen yet.",
      isTable: false,
      chosen: files.data,
      set: (data: Picked[]) => onChange({ ...files, data }),
    },
    ...TABLE_FIELDS[kind].map((field) => ({
      title: TABLES[field][0],
      hint: TABLES[field][1],
      isTable: true,
      chosen: files.tables[field] ? [files.tables[field]] : [],
      set: ([table]: Picked[]) => onChange({ ...files, tables: { ...files.tables, [field]: table } }),
    })),
  ];
  return (
    <div className="framed">
      <Table
        label="Chosen files"
        rows={rows}
        columns={[
          { title: "Content", cell: ({ title }) => <strong>{title}</strong> },
          {
            title: "Files",
            kind: "prose",
            cell: ({ chosen, hint }) =>
              chosen.length ? describe(chosen) : <span className="muted">{hint}</span>,
          },
          {
            title: "Change",
            kind: "actions",
            cell: ({ title, chosen, isTable, set }) =>
              chosen.length ? (
                <Button look="quiet" icon={X} label={`Remove: ${title}`} onClick={() => set([])} />
              ) : (
                isTable && (
                  <FileButton label={title} onFiles={set}>
                    Choose
                  </FileButton>
                )
              ),
          },
        ]}
      />
    </div>
  );
}
