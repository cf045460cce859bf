import { groups } from "d3-array";
import { plural } from "../../logic/format";
import { CHOICES, type Settings, textOf } from "../../logic/settings";
import type { Training } from "../../state/training";
import { explicit, useView } from "../../state/view";
import { contentsOf } from "../datasets/DatasetsPage";
import { KINDS } from "../datasets/ImportForm";
import { Simulated } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Check, Segments, SelectField, TextField, toggled } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/States";
import { To } from "../ui/To";

export function DataCard({
  training: { kind, offered, datasets },
  isKindFixed,
}: {
  training: Training;
  isKindFixed?: boolean;
}) {
  const view = useView();
  return (
    <Card
      title="Data"
      actions={
        !isKindFixed && (
          <Segments
            label="Kind of data"
            value={kind}
            options={KINDS}
            onChange={(kind) => view.set({ kind, dataset: null })}
          />
        )
      }
    >
      <div role="group" aria-label="Datasets">
        {offered.map((dataset) => (
          <Check
            key={dataset.id}
            checked={datasets.includes(dataset.name)}
            onChange={() => view.set({ kind, dataset: explicit(toggled(datasets, dataset.name)) })}
          >
            <strong>{dataset.name}</strong>
            <span className="muted">{contentsOf(dataset)}</span>
            <Simulated when={dataset.simulated} />
          </Check>
        ))}
        {offered.length === 0 && (
          <p className="muted">
            This process has no such dataset. <To path={["import"]}>Import one</To> first.
          </p>
        )}
      </div>
    </Card>
  );
}

const GROUPS: Record<string, string> = {
  "": "Model",
  blend: "Blend of learners",
  split: "Split",
  fit: "Fitting",
  physics: "Physics loss",
  chart: "Control charts",
};

/** For the settings whose names leave the most to guess. */
const HINTS: Record<string, string> = {
  guided: "Lets the layer's preview guide a relative model",
  "chart.width": "The limit for hot stretches of measured values, in standard deviations",
  "chart.false_alarms_per_1000": "Sets the limit of the chart of forecasts",
};

function SettingFields({
  training: { kind, edits, changed, setEdits },
  preset,
}: {
  training: Training;
  preset: Settings;
}) {
  const field = (key: string) => {
    const choices = typeof preset[key] === "boolean" ? ["true", "false"] : CHOICES[kind][key];
    const props = {
      label: key,
      hint: HINTS[key],
      className: key in changed ? "changed" : undefined,
      value: edits[key] ?? textOf(preset[key]),
      onChange: (text: string) => setEdits({ ...edits, [key]: text }),
    };
    return choices ? (
      <SelectField
        key={key}
        {...props}
        options={choices.map((choice) => [choice, choice || "none"] as const)}
      />
    ) : (
      <TextField key={key} {...props} placeholder="none" />
    );
  };
  const keys = Object.keys(preset).filter((key) => key !== "preset");
  return (
    <div className="stack">
      {groups(keys, (key) => key.slice(0, Math.max(0, key.indexOf(".")))).map(([group, keys]) => (
        <fieldset key={group}>
          <legend>{GROUPS[group] ?? group}</legend>
          <div className="fields">{keys.map(field)}</div>
        </fieldset>
      ))}
    </div>
  );
}

const ABOUT = {
  default: "Meltwatch's own model, with a split that keeps whole layers apart.",
  paper: "The published method. Its report names the flaws of the publication.",
};

export function SettingsCard({ training, isPresetFixed }: { training: Training; isPresetFixed?: boolean }) {
  const view = useView();
  const { presetName, preset, changed, setEdits } = training;
  const changes = Object.keys(changed).length;
  const presets = (
    <Segments
      label="Preset"
      value={presetName}
      options={[
        ["default", "Default preset"],
        ["paper", "Paper preset"],
      ]}
      onChange={(preset) => view.set({ preset })}
    />
  );
  return (
    <Card title="Settings" actions={!isPresetFixed && presets}>
      <p className="muted">{ABOUT[presetName]}</p>
      <details>
        <summary>All settings{changes > 0 && ` (${plural(changes, "change")})`}</summary>
        <div className="stack">
          <Loaded query={preset}>{(preset) => <SettingFields training={training} preset={preset} />}</Loaded>
          <div>
            <Button disabled={changes === 0} onClick={() => setEdits({})}>
              Back to the preset
            </Button>
          </div>
        </div>
      </details>
    </Card>
  );
}
