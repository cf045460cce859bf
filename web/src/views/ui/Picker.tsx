import type { LucideIcon } from "lucide-react";
import { useState } from "react";
import { formatCount } from "../../logic/format";
import { toggled } from "../../logic/lists";
import { Button } from "./Button";
import { DialogButton } from "./Dialog";
import { Checkbox, TextField } from "./Fields";

interface Props {
  options: string[];
  chosen: string[];
  onChange: (chosen: string[] | undefined) => void;
}

const MAX_SHOWN = 300;

function Choices({ options, chosen, onChange, close }: Props & { close: () => void }) {
  const [search, setSearch] = useState("");
  // The order is fixed on opening, so that nothing moves under the pointer.
  const [all] = useState([...new Set([...chosen, ...options])]);
  const matches = all.filter((option) => option.toLowerCase().includes(search.toLowerCase()));
  return (
    <>
      <TextField label="Search" type="search" value={search} onChange={setSearch} />
      <div className="picks">
        {matches.slice(0, MAX_SHOWN).map((option) => (
          <Checkbox
            key={option}
            checked={chosen.includes(option)}
            onChange={() => onChange(toggled(chosen, option))}
          >
            {option}
          </Checkbox>
        ))}
        {matches.length === 0 && <p className="muted">Nothing matches.</p>}
        {matches.length > MAX_SHOWN && (
          <p className="note">Search to see the other {formatCount(matches.length - MAX_SHOWN)}.</p>
        )}
      </div>
      <div className="row">
        <Button variant="primary" onClick={close}>
          Done
        </Button>
        <Button onClick={() => onChange(undefined)}>Reset</Button>
      </div>
    </>
  );
}

/** A button with a dialog for choosing some of many names. Its reset calls `onChange` with `undefined`. */
export const Picker = ({ text, icon, ...props }: Props & { text: string; icon: LucideIcon }) => (
  <DialogButton text={text} icon={icon} title={`Choose ${text.toLowerCase()}`}>
    {(close) => <Choices {...props} close={close} />}
  </DialogButton>
);
