import { Play } from "lucide-react";
import { useState } from "react";
import type { Dataset, Run } from "../../api/types";
import { useDatasets } from "../../state/datasets";
import { modelName } from "../../state/models";
import { useRun, useStartRun } from "../../state/runs";
import { useMay } from "../../state/session";
import { useTraining } from "../../state/training";
import { useGo, useProcess, useView } from "../../state/view";
import { Form } from "../ui/Dialog";
import { Check, TextField } from "../ui/Fields";
import { Card, PageHeader } from "../ui/Page";
import { Loaded } from "../ui/States";
import { DataCard, SettingsCard } from "./TrainingFields";

function RunForm({ all, from }: { all: Dataset[]; from?: Run }) {
  const [process, go, mayPromote] = [useProcess(), useGo(), useMay("admin")];
  const [training, start] = [useTraining(all, { from }), useStartRun(process)];
  const { kind, datasets, config } = training;
  const [[name, setName], [experiment, setExperiment]] = [useState(""), useState("")];
  const [promote, setPromote] = useState(false);
  const submit = () =>
    start.mutate(
      { kind, datasets, config, promote, name: name || undefined, experiment: experiment || undefined },
      { onSuccess: ({ id }) => go(["runs", id]) },
    );
  return (
    <Form
      submit="Start the run"
      icon={Play}
      needs="train"
      action={start}
      disabled={datasets.length === 0 || !training.preset.data}
      onSubmit={submit}
      beside={datasets.length === 0 && <span className="muted">Choose a dataset first.</span>}
    >
      <DataCard training={training} />
      <SettingsCard training={training} />
      <Card title="Result">
        <div className="columns">
          <TextField label="Run name" placeholder="Optional" value={name} onChange={setName} />
          <TextField
            label="Experiment"
            placeholder={modelName(process, kind)}
            value={experiment}
            onChange={setExperiment}
          />
        </div>
        <Check checked={promote} disabled={!mayPromote} onChange={setPromote}>
          Promote it to champion if it passes the rules of promotion{!mayPromote && " (needs an admin key)"}
        </Check>
      </Card>
    </Form>
  );
}

export function NewRunPage() {
  const id = useView().text("from");
  const [datasets, from] = [useDatasets(useProcess()), useRun(id)];
  return (
    <div className="stack narrow">
      <PageHeader
        title="New run"
        parent={["runs"]}
        about={
          from.data
            ? `With the settings of ${from.data.name}.`
            : "It learns from the datasets as they are now, and becomes its model's next version."
        }
      />
      <Loaded query={datasets} height={400}>
        {(all) =>
          id ? (
            <Loaded query={from}>{(from) => <RunForm all={all} from={from} />}</Loaded>
          ) : (
            <RunForm all={all} />
          )
        }
      </Loaded>
    </div>
  );
}
