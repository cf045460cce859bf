import { ChevronLeft, ChevronRight } from "lucide-react";
import { clamp } from "../../logic/scale";
import { useDebouncedState } from "../../state/debounce";
import { Button } from "./Button";

interface Props {
  label: string;
  value: number;
  max: number;
  step?: number;
  text: string;
  onChange: (value: number) => void;
}

export const Slider = ({ label, text, onChange, ...rest }: Props) => (
  <label className="slider">
    <span className="label">{label}</span>
    <input
      type="range"
      min={0}
      aria-label={label}
      aria-valuetext={text}
      onChange={(event) => onChange(event.target.valueAsNumber)}
      {...rest}
    />
    <strong aria-hidden>{text}</strong>
  </label>
);

interface StepperProps {
  label: string;
  index: number;
  length: number;
  textOf: (index: number) => string;
  onChange: (index: number) => void;
}

const STEPPER_DEBOUNCE_MS = 80;

/** Steps through a list. It is debounced, so the items that a drag passes over are not loaded. */
export function Stepper({ label, index, length, textOf, onChange }: StepperProps) {
  const [draft, setDraft] = useDebouncedState(index, onChange, STEPPER_DEBOUNCE_MS);
  const step = (by: number) => setDraft(clamp(draft + by, 0, length - 1));
  return (
    <div className="row nowrap grow stepper">
      <Slider label={label} value={draft} max={length - 1} text={textOf(draft)} onChange={setDraft} />
      <Button icon={ChevronLeft} label={`Previous ${label.toLowerCase()}`} onClick={() => step(-1)} />
      <Button icon={ChevronRight} label={`Next ${label.toLowerCase()}`} onClick={() => step(1)} />
    </div>
  );
}
