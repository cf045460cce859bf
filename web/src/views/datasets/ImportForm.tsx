import { useState } from "react";
import type { Kind } from "../../api/types";
import { type Intake, kindOf, suggestedName, TABLE_FIELDS, take } from "../../logic/intake";
import { useDatasets, useImport } from "../../state/datasets";
import type { Picked } from "../../state/files";
import { useJob } from "../../state/jobs";
import { useProcess, useView } from "../../state/view";
import { Button } from "../ui/Button";
import { Form } from "../ui/Dialog";
import { DropZone } from "../ui/DropZone";
import { Check, NumberField, numberOf, Segments, TextField } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Progress } from "../ui/Progress";
import { ChosenFiles } from "./ChosenFiles";

export const KINDS = [
  ["porosity", "Melt-pool frames"],
  ["emission", "Emission readings"],
] as const;

const NOTHING: Intake<Picked> = { data: [], tables: {} };

/** It keeps its files while `job` runs, so that a failed import can be mended and sent again. */
export function ImportForm({ job }: { job: string | undefined }) {
  const [view, process, start] = [useView(), useProcess(), useImport()];
  const [files, setFiles] = useState(NOTHING);
  const [typedName, setName] = useState(view.text("dataset"));
  const [chosenKind, setKind] = useState<Kind>();
  const [simulated, setSimulated] = useState(false);
  const [options, setOptions] = useState({ min_c: "", max_c: "", section_readings: "", bits_per_mm: "" });
  const name = typedName ?? suggestedName(files);
  const existing = useDatasets(process).data?.find((dataset) => dataset.name === name);
  const kind = chosenKind ?? kindOf(files) ?? existing?.kind ?? "porosity";
  const status = useJob(job).data?.status;
  if (job && status !== "failed" && status !== "killed") return null;

  const submit = () =>
    start.mutate(
      {
        ...{ process, name, kind, files },
        simulated: simulated || undefined,
        frames: { min_c: numberOf(options.min_c), max_c: numberOf(options.max_c) },
        emission: {
          section_readings: numberOf(options.section_readings),
          bits_per_mm: numberOf(options.bits_per_mm),
        },
      },
      { onSuccess: ({ id }) => view.set({ job: id, dataset: name }, { push: true }) },
    );
  const option = (key: keyof typeof options, label: string, placeholder: string) => (
    <NumberField
      key={key}
      label={label}
      placeholder={placeholder}
      value={options[key]}
      onChange={(text) => setOptions({ ...options, [key]: text })}
    />
  );
  const uploading = start.isPending && (
    <>
      <Progress label="Uploading" share={start.sent} />
      <Button onClick={start.cancel}>Cancel</Button>
    </>
  );
  const isEmpty = files.data.length === 0 && !TABLE_FIELDS[kind].some((field) => files.tables[field]);
  return (
    <Card>
      <Form
        submit="Import"
        needs="submit"
        action={start}
        disabled={isEmpty}
        onSubmit={submit}
        beside={uploading}
      >
        <DropZone
          many
          title="Drop a folder, an archive or files here"
          disabled={start.isPending}
          onFiles={(more) => setFiles((old) => take(old, more))}
        >
          Frames as grids of °C or as pictures, or a job folder of readings. Tables among them are known by
          their names.
        </DropZone>
        <Segments label="Kind of data" value={kind} options={KINDS} onChange={setKind} />
        <ChosenFiles kind={kind} files={files} onChange={setFiles} />
        <div className="fields">
          <TextField
            label="Dataset name"
            required
            value={name}
            onChange={setName}
            hint={existing && "It exists, and is added to."}
          />
          {kind === "porosity"
            ? [
                option("min_c", "Lowest level (°C)", "Only for pictures"),
                option("max_c", "Highest level (°C)", "Only for pictures"),
              ]
            : [
                option("section_readings", "Readings in a section", "1250"),
                option("bits_per_mm", "Scanner scale (bits/mm)", "From the files"),
              ]}
        </div>
        <Check checked={simulated} onChange={setSimulated}>
          Mark the data as simulated
        </Check>
      </Form>
    </Card>
  );
}
