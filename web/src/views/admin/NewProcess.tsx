import { Plus } from "lucide-react";
import { useState } from "react";
import { useCreateProcess, useProcesses } from "../../state/processes";
import { useGo } from "../../state/view";
import type { Look } from "../ui/Button";
import { DialogButton, Form } from "../ui/Dialog";
import { TextField } from "../ui/Fields";

interface Props {
  /** The page to go to, in the new process. */
  opens: string[];
}

function NewProcessForm({ opens }: Props) {
  const [name, setName] = useState("");
  const create = useCreateProcess();
  const go = useGo();
  const exists = useProcesses().data?.some((process) => process.name === name);
  return (
    <Form
      submit="Create"
      action={create}
      disabled={exists !== false}
      onSubmit={() => create.mutate(name, { onSuccess: () => go(opens, { process: name }) })}
    >
      <TextField
        label="Name"
        required
        placeholder="steel"
        value={name}
        onChange={setName}
        hint={exists ? "It exists already." : "It gets datasets and champions of its own."}
      />
    </Form>
  );
}

export const NewProcessButton = ({ look, opens }: Props & Pick<Look, "look">) => (
  <DialogButton text="New process" icon={Plus} look={look} needs="admin" title="New process">
    {() => <NewProcessForm opens={opens} />}
  </DialogButton>
);
