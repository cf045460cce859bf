import { type ComponentProps, type ReactNode, useId } from "react";
import { mistakeIn, type NumberRange } from "../../logic/numbers";
import { useDraft } from "../../state/view";

interface Labelled {
  label: string;
  hint?: string;
  className?: string;
}

type Native<T extends "input" | "select"> = Omit<ComponentProps<T>, "onChange" | "value" | "children">;
interface Text {
  value: string;
  onChange: (value: string) => void;
}

function Field({
  label,
  hint,
  className = "",
  children,
}: Labelled & { children: (ids: { id: string; "aria-describedby"?: string }) => ReactNode }) {
  const id = useId();
  return (
    <div className={`field ${className}`}>
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && (
        <span id={`${id}-hint`} className="note">
          {hint}
        </span>
      )}
    </div>
  );
}

export const TextField = ({
  label,
  hint,
  className,
  onChange,
  ...rest
}: Labelled & Text & Native<"input">) => (
  <Field {...{ label, hint, className }}>
    {(ids) => (
      <input {...ids} autoComplete="off" onChange={(event) => onChange(event.target.value)} {...rest} />
    )}
  </Field>
);

type NumberProps = Omit<ComponentProps<typeof TextField>, keyof NumberRange> & NumberRange;

/** A mistake takes the place of the hint, and keeps the form from being sent. */
export function NumberField({ min, max, whole, hint, ...rest }: NumberProps) {
  const mistake = mistakeIn(rest.value, { min, max, whole });
  return (
    <TextField
      hint={mistake ?? hint}
      aria-invalid={mistake !== undefined}
      ref={(input) => input?.setCustomValidity(mistake ?? "")}
      {...rest}
    />
  );
}

/** A value, or a value and its title. */
export type Option<T extends string = string> = T | readonly [T, string];

const pairOf = <T extends string>(option: Option<T>) =>
  typeof option === "string" ? ([option, option] as const) : option;

interface Choice<T extends string> {
  value: T;
  options: readonly Option<T>[];
  onChange: (value: T) => void;
}

export function Select<T extends string>({
  value,
  options,
  onChange,
  ...rest
}: Choice<T> & Native<"select">) {
  const pairs = options.map(pairOf);
  // A shared URL can hold a value that is not on offer, and the control must not claim another.
  if (!pairs.some(([key]) => key === value)) pairs.push([value, value]);
  return (
    <select value={value} onChange={(event) => onChange(event.target.value as T)} {...rest}>
      {pairs.map(([key, title]) => (
        <option key={key} value={key}>
          {title}
        </option>
      ))}
    </select>
  );
}

export const SelectField = <T extends string>({
  label,
  hint,
  className,
  ...rest
}: Labelled & Choice<T> & Native<"select">) => (
  <Field {...{ label, hint, className }}>{(ids) => <Select {...ids} {...rest} />}</Field>
);

export function Segments<T extends string>({
  label,
  value,
  options,
  onChange,
}: Choice<T> & { label: string }) {
  const name = useId();
  return (
    <div className="segments" role="radiogroup" aria-label={label}>
      {options.map(pairOf).map(([key, title]) => (
        <label key={key}>
          <input type="radio" name={name} checked={key === value} onChange={() => onChange(key)} />
          {title}
        </label>
      ))}
    </div>
  );
}

interface CheckProps {
  checked: boolean;
  onChange: (checked: boolean) => void;
  disabled?: boolean;
  children: ReactNode;
}

export const Check = ({ onChange, children, ...rest }: CheckProps) => (
  <label className="check">
    <input type="checkbox" onChange={(event) => onChange(event.target.checked)} {...rest} />
    {children}
  </label>
);

export const toggled = <T,>(list: readonly T[], item: T) =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];

/** Tells of its text once the typing pauses. The browser offers those `suggestions` that contain the text. */
export function Search({
  label,
  value,
  onChange,
  suggestions,
}: Text & { label: string; suggestions?: string[] }) {
  const [draft, setDraft] = useDraft(value, onChange, 250);
  const listId = useId();
  return (
    <>
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        list={suggestions && listId}
        value={draft}
        onChange={(event) => setDraft(event.target.value)}
      />
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </>
  );
}
