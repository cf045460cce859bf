import { Play } from "lucide-react";
import { useState } from "react";
import type { Dataset, StudyRequest } from "../../api/types";
import { searchSpace, type Variation } from "../../logic/settings";
import { numberOf } from "../../logic/numbers";
import { useDatasets } from "../../state/datasets";
import { useStartStudy } from "../../state/studies";
import { useTraining } from "../../state/training";
import { useGo, useProcess, useView } from "../../state/view";
import { DataCard, SettingsCard } from "../runs/TrainingFields";
import { Form } from "../ui/Dialog";
import { NumberField } from "../ui/Fields";
import { Card, PageHeader } from "../ui/Page";
import { Loaded } from "../ui/States";
import { DESIGNS } from "./designs";
import { Variations } from "./Variations";

const TRAINED = ["sweep", "porosity-cv", "porosity-paper", "emission-paper"] as const;

function StudyForm({ all }: { all: Dataset[] }) {
  const [view, go, start] = [useView(), useGo(), useStartStudy(useProcess())];
  const name = view.choice("design", TRAINED) ?? "sweep";
  const design = DESIGNS[name];
  const training = useTraining(all, design);
  const [[seeds, setSeeds], [samples, setSamples]] = [useState(""), useState("")];
  const [typed, setVariations] = useState<Variation[]>([
    { setting: "fit.learning_rate", how: "grid", values: "" },
  ]);

  const settings = Object.keys(training.preset.data ?? {}).filter((key) => key !== "preset");
  const isSweep = name === "sweep";
  const offered = design.preset
    ? []
    : typed.filter(({ setting, how }) => settings.includes(setting) && (isSweep || how === "grid"));
  const variations = offered.filter(({ values }) => values.trim());
  const isRandom = variations.some(({ how }) => how !== "grid");
  const request = (): StudyRequest => ({
    name,
    datasets: training.datasets,
    config: training.config,
    seeds: numberOf(seeds),
    samples: isRandom ? numberOf(samples) : undefined,
    ...searchSpace(variations),
  });
  const lack =
    training.datasets.length === 0
      ? "Choose a dataset first."
      : isSweep && variations.length === 0 && "Give values for a setting to vary.";
  return (
    <Form
      submit="Start the study"
      icon={Play}
      needs="train"
      action={start}
      disabled={!!lack}
      onSubmit={() => start.mutate(request, { onSuccess: ({ id }) => go(["studies", id]) })}
      beside={<span className="muted">{lack}</span>}
    >
      <Card title="Design">
        <div className="options" role="radiogroup" aria-label="Design">
          {TRAINED.map((one) => (
            <label key={one}>
              <input
                type="radio"
                name="design"
                checked={one === name}
                onChange={() => view.set({ design: one, dataset: null })}
              />
              <strong>{DESIGNS[one].title}</strong>
              <span className="note">{DESIGNS[one].about}</span>
            </label>
          ))}
        </div>
      </Card>
      <DataCard training={training} isKindFixed={!!design.kind} />
      <Card title="What varies">
        {!design.preset && (
          <Variations settings={settings} mayDraw={isSweep} variations={offered} onChange={setVariations} />
        )}
        <div className="fields">
          <NumberField
            label="Seeds for each setting"
            min={1}
            whole
            placeholder={name.startsWith("porosity") ? "3" : "1"}
            value={seeds}
            onChange={setSeeds}
          />
          {isRandom && (
            <NumberField
              label="Random draws"
              min={1}
              whole
              placeholder="10"
              value={samples}
              onChange={setSamples}
            />
          )}
        </div>
      </Card>
      <SettingsCard training={training} isPresetFixed={!!design.preset} />
    </Form>
  );
}

export const NewStudyPage = () => (
  <div className="stack narrow">
    <PageHeader
      title="New study"
      parent={["studies"]}
      about="Its runs wait behind ordinary runs, and do not become model versions."
    />
    <Loaded query={useDatasets(useProcess())} height={400}>
      {(all) => <StudyForm all={all} />}
    </Loaded>
  </div>
);
