import { ListFilter, X } from "lucide-react";
import { useId, useState } from "react";
import { condition, type Operator, OPERATORS } from "../../logic/search";
import { useExperiments } from "../../state/runs";
import { useProcess, useView } from "../../state/view";
import { Button } from "../ui/Button";
import { DialogButton, Form } from "../ui/Dialog";
import { Search, Segments, Select, SelectField, TextField } from "../ui/Fields";

export const CLEARED = {
  name: null,
  status: null,
  kind: null,
  scope: null,
  experiment: null,
  study: null,
  filter: null,
};

function ConditionForm({ fields, onAdd }: { fields: string[]; onAdd: (condition: string) => void }) {
  const [isWritten, setWritten] = useState(false);
  const [field, setField] = useState("");
  const [operator, setOperator] = useState<Operator>("=");
  const [value, setValue] = useState("");
  const [text, setText] = useState("");
  const list = useId();
  const isMetric = field.startsWith("metrics.");
  return (
    <Form submit="Add" onSubmit={() => onAdd(isWritten ? text : condition(field, operator, value))}>
      <Segments
        label="Way of entry"
        value={isWritten ? "text" : "form"}
        options={[
          ["form", "Build"],
          ["text", "Write"],
        ]}
        onChange={(way) => setWritten(way === "text")}
      />
      {isWritten ? (
        <TextField
          label="Filter"
          required
          value={text}
          onChange={setText}
          hint="As in MLflow: metrics.test/pr_auc > 0.9 and params.network = 'compact'"
        />
      ) : (
        <>
          <TextField
            label="Field"
            required
            list={list}
            placeholder="metrics.test/pr_auc"
            value={field}
            onChange={setField}
            hint="Metrics are compared as numbers, and parameters and tags as text."
          />
          <datalist id={list}>
            {fields.map((field) => (
              <option key={field} value={field} />
            ))}
          </datalist>
          <div className="row bottom">
            <SelectField
              label="Comparison"
              value={operator}
              options={OPERATORS.filter((one) => !isMetric || one !== "contains")}
              onChange={setOperator}
            />
            <TextField
              label="Value"
              className="grow"
              {...(isMetric && { type: "number", step: "any", required: true })}
              value={value}
              onChange={setValue}
            />
          </div>
        </>
      )}
    </Form>
  );
}

export function RunFilters({ fields }: { fields: string[] }) {
  const [view, process] = [useView(), useProcess()];
  const experiments = useExperiments().data?.map(({ id, name }) => [String(id), name] as const) ?? [];
  const bound = (key: string) => ({
    value: view.text(key) ?? "",
    onChange: (value: string) => view.set({ [key]: value }),
  });
  return (
    <>
      <Search label="Search names" {...bound("name")} />
      <Select
        aria-label="Which processes"
        className="short"
        {...bound("scope")}
        options={[
          ["", "All processes"],
          ["process", `Only ${process}`],
        ]}
      />
      <Select
        aria-label="Experiment"
        className="short"
        {...bound("experiment")}
        options={[["", "All experiments"], ...experiments]}
      />
      <Select
        aria-label="Kind"
        {...bound("kind")}
        options={[
          ["", "Any kind"],
          ["porosity", "Porosity"],
          ["emission", "Emission"],
        ]}
      />
      <Select
        aria-label="Status"
        {...bound("status")}
        options={[
          ["", "Any status"],
          ["scheduled", "Queued"],
          ["running", "Running"],
          ["finished", "Finished"],
          ["failed", "Failed"],
          ["killed", "Cancelled"],
        ]}
      />
      <DialogButton text="Filter" icon={ListFilter} title="Add a condition">
        {(close) => (
          <ConditionForm
            fields={fields}
            onAdd={(added) => {
              view.set({ filter: [...new Set([...(view.list("filter") ?? []), added])] });
              close();
            }}
          />
        )}
      </DialogButton>
    </>
  );
}

/** The conditions that no control shows, each with a button to drop it. */
export function Conditions() {
  const view = useView();
  const [conditions, study] = [view.list("filter") ?? [], view.text("study")];
  const chip = (text: string, drop: () => void) => (
    <span key={text} className="chip">
      <code>{text}</code>
      <Button look="quiet" icon={X} label={`Remove the condition ${text}`} onClick={drop} />
    </span>
  );
  if (!study && conditions.length === 0) return null;
  return (
    <div className="row">
      {study && chip(`study ${study}`, () => view.set({ study: null }))}
      {conditions.map((text) =>
        chip(text, () => view.set({ filter: conditions.filter((other) => other !== text) })),
      )}
    </div>
  );
}
