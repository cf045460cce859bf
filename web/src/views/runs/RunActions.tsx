import { Box, CircleStop, CopyPlus, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Kind, Run } from "../../api/types";
import { isActive } from "../../logic/runs";
import { modelName, useModel, useRegisterRun } from "../../state/models";
import { useCancelRun, useChangeRun, useDeleteRun } from "../../state/runs";
import { useAddress, useGo } from "../../state/view";
import { PromoteButton } from "../models/Aliases";
import { LinkButton } from "../ui/Button";
import { Confirm, DialogButton, Form } from "../ui/Dialog";
import { TextField } from "../ui/Fields";

function Rename({ run, close }: { run: Run; close: () => void }) {
  const [name, setName] = useState(run.name);
  const change = useChangeRun(run.id);
  return (
    <Form submit="Rename" action={change} onSubmit={() => change.mutate({ name }, { onSuccess: close })}>
      <TextField label="Name" required value={name} onChange={setName} />
    </Form>
  );
}

function Promotion({ model, version }: { model: string; version: number }) {
  const aliases = useModel(model).data?.aliases;
  return (
    aliases &&
    aliases.champion !== version && (
      <PromoteButton model={model} version={version} champion={aliases.champion} look="primary" />
    )
  );
}

function Registration({ id, process, kind }: { id: string; process: string; kind: Kind }) {
  const model = modelName(process, kind);
  const register = useRegisterRun(model, id);
  return (
    <DialogButton text="Register" icon={Box} needs="train" title="Register this run">
      {(close) => (
        <Form
          submit="Register"
          action={register}
          onSubmit={() => register.mutate(undefined, { onSuccess: close })}
        >
          <p>Its model becomes the next version of {model}. It answers no request until it is promoted.</p>
        </Form>
      )}
    </DialogButton>
  );
}

export function RunActions({ run }: { run: Run }) {
  const { id, kind, process, model, model_version, status } = run;
  const [to, go, cancel, remove] = [useAddress(), useGo(), useCancelRun(id), useDeleteRun(id)];
  return (
    <>
      {!isActive(status) && (
        <Confirm
          label="Delete the run"
          icon={Trash2}
          needs="admin"
          title="Delete this run?"
          submit="Delete"
          action={remove}
          onDone={() => go(["runs"])}
        >
          It disappears from searches. Its address keeps working, since versions and verdicts refer to it.
        </Confirm>
      )}
      <DialogButton label="Rename the run" icon={Pencil} needs="train" title="Rename the run">
        {(close) => <Rename run={run} close={close} />}
      </DialogButton>
      {kind && (
        <LinkButton
          to={to(["runs", "new"], { from: id, kind, process, dataset: run.datasets })}
          icon={CopyPlus}
          needs="train"
        >
          Reuse settings
        </LinkButton>
      )}
      {isActive(status) && run.job_id && (
        <Confirm
          text="Cancel"
          icon={CircleStop}
          needs="train"
          title="Cancel this run?"
          submit="Cancel the run"
          action={cancel}
        >
          Training stops, and cannot be resumed.
        </Confirm>
      )}
      {model && model_version != null ? (
        <Promotion model={model} version={model_version} />
      ) : (
        status === "finished" && process && kind && <Registration {...{ id, process, kind }} />
      )}
    </>
  );
}
