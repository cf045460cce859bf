import { ChevronLeft, ChevronRight } from "lucide-react";
import { useDraft } from "../../state/view";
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

/** Goes through a list. What a drag passes over is not loaded. */
export function Stepper({ label, index, length, textOf, onChange }: StepperProps) {
  const [draft, setDraft] = useDraft(index, onChange, 80);
  const step = (by: number) => setDraft(Math.min(length - 1, Math.max(0, draft + by)));
  return (
    <div className="row whole grow">
      <Slider label={label} value={draft} max={length - 1} text={textOf(draft)} onChange={setDraft} />
      <Button icon={ChevronLeft} label={`Previous ${label.toLowerCase()}`} onClick={() => step(-1)} />
      <Button icon={ChevronRight} label={`Next ${label.toLowerCase()}`} onClick={() => step(1)} />
    </div>
  );
}
