/** Makes one condition of a run search, from a field, an operator and a value, or from free text. */
import { useId, useState } from "react";
import { condition, type Operator, OPERATORS } from "../../logic/search";
import { SegmentedControl, SelectField, TextField } from "../ui/Fields";
import { Form } from "../ui/Form";

export function ConditionForm({ fields, onAdd }: { fields: string[]; onAdd: (condition: string) => void }) {
  const [isFreeText, setFreeText] = useState(false);
  const [field, setField] = useState("");
  const [operator, setOperator] = useState<Operator>("=");
  const [value, setValue] = useState("");
  const [text, setText] = useState("");
  const list = useId();
  const isMetric = field.startsWith("metrics.");
  return (
    <Form submit="Add" onSubmit={() => onAdd(isFreeText ? text : condition(field, operator, value))}>
      <SegmentedControl
        label="Way of entry"
        value={isFreeText ? "text" : "form"}
        options={[
          ["form", "Build"],
          ["text", "Write"],
        ]}
        onChange={(way) => setFreeText(way === "text")}
      />
      {isFreeText ? (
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
              options={OPERATORS.filter((option) => !isMetric || option !== "contains")}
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
