import { Crown, Tag, Undo2, X } from "lucide-react";
import { useState } from "react";
import { hasCode } from "../../api/error";
import type { ModelVersion } from "../../api/types";
import { useRemoveAlias, useSetAlias } from "../../state/models";
import { AliasBadge } from "../ui/Badge";
import type { Look } from "../ui/Button";
import { Confirm, DialogButton, Form } from "../ui/Dialog";
import { Check, TextField } from "../ui/Fields";

interface Target {
  model: string;
  version: number;
  /** The version that is champion now. */
  champion: number | undefined;
}

function PromoteForm({
  model,
  version,
  champion,
  verb,
  close,
}: Target & { verb: string; close: () => void }) {
  const promote = useSetAlias(model);
  const [force, setForce] = useState(false);
  return (
    <Form
      submit={verb}
      action={promote}
      onSubmit={() => promote.mutate({ alias: "champion", version, force }, { onSuccess: close })}
    >
      <p>
        Version {version} of {model} will answer all requests
        {champion !== undefined && `, in place of version ${champion}`}. It is loaded and warmed first. It
        must beat the trivial baselines and must not be clearly worse than the champion. A model from
        simulated data does not replace one from real data.
      </p>
      {(force || hasCode(promote.error, "promotion_refused")) && (
        <Check checked={force} onChange={setForce}>
          Force the promotion, whatever these rules say
        </Check>
      )}
    </Form>
  );
}

export function PromoteButton({ look, ...target }: Target & Pick<Look, "look">) {
  const isBack = target.version < (target.champion ?? 0);
  const verb = isBack ? "Roll back" : "Promote";
  return (
    <DialogButton
      text={verb}
      icon={isBack ? Undo2 : Crown}
      look={look}
      needs="admin"
      title={`${verb}${isBack ? " to" : ""} version ${target.version}?`}
    >
      {(close) => <PromoteForm {...target} verb={verb} close={close} />}
    </DialogButton>
  );
}

function AliasForm({ version: { model, version }, close }: { version: ModelVersion; close: () => void }) {
  const [alias, setAlias] = useState("");
  const set = useSetAlias(model);
  return (
    <Form
      submit="Set the alias"
      action={set}
      onSubmit={() => set.mutate({ alias, version }, { onSuccess: close })}
    >
      <TextField
        label="Alias"
        required
        placeholder="candidate"
        value={alias}
        onChange={setAlias}
        hint={`A request chooses it with ?model=${model}@${alias || "candidate"}. An alias that exists is moved here.`}
      />
    </Form>
  );
}

function Removable({ model, alias }: { model: string; alias: string }) {
  const remove = useRemoveAlias(model, alias);
  return (
    <span className="row whole">
      <AliasBadge alias={alias} />
      <Confirm
        label={`Remove the alias ${alias}`}
        icon={X}
        look="quiet"
        needs="admin"
        title={`Remove the alias ${alias}?`}
        submit="Remove"
        action={remove}
      >
        {alias === "champion"
          ? "Requests that name no model will be refused until another version is promoted."
          : "Requests that name it will be refused."}
      </Confirm>
    </span>
  );
}

export const AliasEditor = ({ version }: { version: ModelVersion }) => (
  <div className="row">
    {version.aliases.map((alias) => (
      <Removable key={alias} model={version.model} alias={alias} />
    ))}
    <DialogButton
      text="Add an alias"
      icon={Tag}
      needs="admin"
      title={`Add an alias to version ${version.version}`}
    >
      {(close) => <AliasForm version={version} close={close} />}
    </DialogButton>
  </div>
);
