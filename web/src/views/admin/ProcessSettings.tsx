import { Plus } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../../api/types";
import { useProcesses, useSaveProcess } from "../../state/processes";
import { useGo, useProcess } from "../../state/view";
import { DialogButton, Form } from "../ui/Dialog";
import { NumberField, numberOf, TextField } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/States";

type Process = Schemas["Process"];

function SettingsForm({ name, settings }: { name: string; settings: Process["settings"] }) {
  const save = useSaveProcess();
  const { melting_isotherm_c, temperature_scale, bits_per_mm, rotation_deg, keep_raw_days } = settings;
  const stored = {
    melting_isotherm_c,
    min_c: temperature_scale?.min_c,
    max_c: temperature_scale?.max_c,
    bits_per_mm,
    rotation_deg,
    keep_raw_days,
  };
  const [edits, setEdits] = useState<Partial<Record<keyof typeof stored, string>>>({});
  const text = (key: keyof typeof stored) => edits[key] ?? String(stored[key] ?? "");
  const field = (key: keyof typeof stored, label: string, hint: string) => (
    <NumberField
      label={label}
      hint={hint}
      value={text(key)}
      onChange={(value) => {
        save.reset();
        setEdits({ ...edits, [key]: value });
      }}
    />
  );
  const submit = () => {
    const number = (key: keyof typeof stored) => numberOf(text(key));
    const max_c = number("max_c");
    const changed = {
      melting_isotherm_c: number("melting_isotherm_c"),
      temperature_scale: max_c === undefined ? null : { min_c: number("min_c") ?? 0, max_c },
      bits_per_mm: number("bits_per_mm"),
      rotation_deg: number("rotation_deg"),
      keep_raw_days: number("keep_raw_days"),
      // A PUT replaces all settings, so the form must know each.
    } satisfies Record<keyof Process["settings"], unknown>;
    save.mutate({ name, settings: changed });
  };
  return (
    <Form
      submit="Save"
      needs="admin"
      action={save}
      onSubmit={submit}
      beside={
        <span className="muted" role="status">
          {save.isSuccess && "Saved."}
        </span>
      }
    >
      <p className="muted">
        A process is one machine, material and sensor. Existing models keep the settings that they were
        trained with.
      </p>
      <div className="fields wide">
        {field("melting_isotherm_c", "Melting isotherm (°C)", "The edge of the melt pool")}
        {field("min_c", "Lowest level (°C)", "For frames that are pictures")}
        {field("max_c", "Highest level (°C)", "Empty for no scale")}
        {field("bits_per_mm", "Scanner scale (bits/mm)", "For new emission datasets")}
        {field("rotation_deg", "Rotation (°)", "Clockwise, for new emission datasets")}
        {field("keep_raw_days", "Keep raw data (days)", "Live frames and readings; empty for good")}
      </div>
    </Form>
  );
}

function NewProcess({ taken }: { taken: Process[] }) {
  const [name, setName] = useState("");
  const [save, go] = [useSaveProcess(), useGo()];
  const exists = taken.some((process) => process.name === name);
  return (
    <Form
      submit="Create"
      action={save}
      disabled={exists}
      onSubmit={() =>
        save.mutate({ name, settings: {} }, { onSuccess: () => go(["admin"], { process: name }) })
      }
    >
      <TextField
        label="Name"
        required
        placeholder="steel"
        value={name}
        onChange={setName}
        hint={exists ? "It exists already." : "It gets datasets and champions of its own."}
      />
    </Form>
  );
}

export function ProcessSettings() {
  const [name, processes] = [useProcess(), useProcesses()];
  const add = (
    <DialogButton text="New process" icon={Plus} needs="admin" title="New process">
      {() => <NewProcess taken={processes.data ?? []} />}
    </DialogButton>
  );
  return (
    <div className="narrow">
      <Card title={`Settings of ${name}`} actions={add}>
        <Loaded query={processes}>
          {(all) => (
            <SettingsForm
              name={name}
              settings={all.find((process) => process.name === name)?.settings ?? {}}
            />
          )}
        </Loaded>
      </Card>
    </div>
  );
}
