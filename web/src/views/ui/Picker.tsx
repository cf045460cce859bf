import type { LucideIcon } from "lucide-react";
import { useState } from "react";
import { count } from "../../logic/format";
import { Button } from "./Button";
import { DialogButton } from "./Dialog";
import { Check, TextField, toggled } from "./Fields";

interface Props {
  options: string[];
  chosen: string[];
  onChange: (chosen: string[] | undefined) => void;
}

const MOST_SHOWN = 300;

function Choices({ options, chosen, onChange, close }: Props & { close: () => void }) {
  const [search, setSearch] = useState("");
  // The order is fixed on opening, so that nothing moves under the pointer.
  const [all] = useState([...new Set([...chosen, ...options])]);
  const matches = all.filter((option) => option.toLowerCase().includes(search.toLowerCase()));
  return (
    <>
      <TextField label="Search" type="search" value={search} onChange={setSearch} />
      <div className="picks">
        {matches.slice(0, MOST_SHOWN).map((option) => (
          <Check
            key={option}
            checked={chosen.includes(option)}
            onChange={() => onChange(toggled(chosen, option))}
          >
            {option}
          </Check>
        ))}
        {matches.length === 0 && <p className="muted">Nothing matches.</p>}
        {matches.length > MOST_SHOWN && (
          <p className="note">Search to see the other {count(matches.length - MOST_SHOWN)}.</p>
        )}
      </div>
      <div className="row">
        <Button look="primary" onClick={close}>
          Done
        </Button>
        <Button onClick={() => onChange(undefined)}>Reset</Button>
      </div>
    </>
  );
}

/** Chooses some of many names. `undefined` asks for the default. */
export const Picker = ({ text, icon, ...props }: Props & { text: string; icon: LucideIcon }) => (
  <DialogButton text={text} icon={icon} title={`Choose ${text.toLowerCase()}`}>
    {(close) => <Choices {...props} close={close} />}
  </DialogButton>
);
