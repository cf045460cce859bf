import { sum } from "d3-array";
import { X } from "lucide-react";
import type { ModelKind } from "../../api/types";
import { formatBytes, plural } from "../../logic/format";
import { type ImportFiles, TABLE_FIELDS, type TableField } from "../../logic/importFiles";
import type { PickedFile } from "../../state/files";
import { Button } from "../ui/Button";
import { FileButton } from "../ui/DropZone";
import { Table } from "../ui/Table";

const TABLES: Record<TableField, { title: string; hint: string }> = {
  labels: {
    title: "Label table",
    hint: "CT results, with the columns frame and label. Training needs them.",
  },
  simulation: { title: "Simulation table", hint: "Optional: melt pools from your own FEA." },
  parameters: {
    title: "Parameter table",
    hint: "With the columns part, power_w and speed_mm_s. A new dataset needs it.",
  },
  episodes: { title: "Episode table", hint: "Optional: known overheating, to score alarms against." },
};

interface Props {
  kind: ModelKind;
  files: ImportFiles<PickedFile>;
  onChange: (files: ImportFiles<PickedFile>) => void;
}

function describe(files: PickedFile[]): string {
  const name = files.length === 1 ? files[0]!.path : plural(files.length, "file");
  const size = sum(files, ({ file }) => file.size);
  return `${name} (${formatBytes(size)})`;
}

/** Which file goes into which field of the import. */
export function ChosenFiles({ kind, files, onChange }: Props) {
  const rows = [
    {
      title: kind === "porosity" ? "Frames" : "Readings",
      hint: "None chosen yet.",
      isTable: false,
      chosen: files.data,
      set: (data: PickedFile[]) => onChange({ ...files, data }),
    },
    ...TABLE_FIELDS[kind].map((field) => ({
      ...TABLES[field],
      isTable: true,
      chosen: files.tables[field] ? [files.tables[field]] : [],
      set: ([table]: PickedFile[]) => onChange({ ...files, tables: { ...files.tables, [field]: table } }),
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
            cell: ({ title, chosen, isTable, set }) => {
              if (chosen.length > 0) {
                return <Button variant="quiet" icon={X} label={`Remove: ${title}`} onClick={() => set([])} />;
              }
              if (!isTable) return null;
              return (
                <FileButton label={title} onFiles={set}>
                  Choose
                </FileButton>
              );
            },
          },
        ]}
      />
    </div>
  );
}
