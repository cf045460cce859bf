import { Box, CircleStop, CopyPlus, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import type { ModelKind, Run } from "../../api/types";
import { isActive } from "../../logic/runs";
import { modelName, useModel, useRegisterRun } from "../../state/models";
import { useCancelRun, useChangeRun, useDeleteRun } from "../../state/runs";
import { useAddress, useGoTo } from "../../state/view";
import { PromoteButton } from "../models/PromoteButton";
import { LinkButton } from "../ui/Button";
import { ConfirmButton } from "../ui/ConfirmButton";
import { DialogButton } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { Form } from "../ui/Form";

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
      <PromoteButton model={model} version={version} champion={aliases.champion} variant="primary" />
    )
  );
}

function Registration({ id, process, kind }: { id: string; process: string; kind: ModelKind }) {
  const model = modelName(process, kind);
  const register = useRegisterRun(model, id);
  return (
    <DialogButton text="Register" icon={Box} permission="train" title="Register this run">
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
  const to = useAddress();
  const go = useGoTo();
  const cancel = useCancelRun(id);
  const remove = useDeleteRun(id);
  return (
    <>
      {!isActive(status) && (
        <ConfirmButton
          label="Delete the run"
          icon={Trash2}
          permission="admin"
          title="Delete this run?"
          submit="Delete"
          action={remove}
          onDone={() => go(["runs"])}
        >
          It disappears from searches. Its address keeps working, since versions and verdicts refer to it.
        </ConfirmButton>
      )}
      <DialogButton label="Rename the run" icon={Pencil} permission="train" title="Rename the run">
        {(close) => <Rename run={run} close={close} />}
      </DialogButton>
      {kind && (
        <LinkButton
          to={to(["runs", "new"], { from: id, kind, process, dataset: run.datasets })}
          icon={CopyPlus}
          permission="train"
        >
          Reuse settings
        </LinkButton>
      )}
      {isActive(status) && run.job_id && (
        <ConfirmButton
          text="Cancel"
          icon={CircleStop}
          permission="train"
          title="Cancel this run?"
          submit="Cancel the run"
          action={cancel}
        >
          Training stops, and cannot be resumed.
        </ConfirmButton>
      )}
      {model && model_version != null ? (
        <Promotion model={model} version={model_version} />
      ) : (
        status === "finished" && process && kind && <Registration id={id} process={process} kind={kind} />
      )}
    </>
  );
}
