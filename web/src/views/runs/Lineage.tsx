import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import type { Run } from "../../api/types";
import { useModel } from "../../state/models";
import { AliasBadge } from "../ui/Badge";
import { Hash } from "../ui/Figures";
import { To } from "../ui/To";
import { ExperimentName, RunLink } from "./columns";

export function AliasesOf({ model, version, none }: { model: string; version: number; none?: ReactNode }) {
  const aliases = useModel(model).data?.aliases;
  const own = Object.keys(aliases ?? {}).filter((alias) => aliases![alias] === version);
  return own.length ? own.map((alias) => <AliasBadge key={alias} alias={alias} />) : aliases && none;
}

/** From the data to the alias. `version` is the one in question, where a run has become several. */
export function Lineage({ run, version: asked }: { run: Run; version?: { model: string; version: number } }) {
  const { process, datasets, snapshots, experiment_id, study_id, model, model_version } = run;
  const version = asked ?? (model && model_version != null ? { model, version: model_version } : undefined);
  const links: [string, ReactNode][] = [
    [
      "Dataset",
      datasets.length > 0 &&
        datasets.map((name) => (
          <To key={name} path={["datasets", name]} view={{ process }}>
            {name}
          </To>
        )),
    ],
    ["Snapshot", snapshots.length > 0 && snapshots.map((id) => <Hash key={id} of={id} />)],
    [
      "Experiment",
      <To path={["runs"]} view={{ experiment: experiment_id }}>
        <ExperimentName id={experiment_id} />
      </To>,
    ],
    ["Study", study_id && <To path={["studies", study_id]}>Its tables</To>],
    ["Run", <RunLink run={run} />],
    [
      "Version",
      version && (
        <To path={["models", version.model]} view={{ version: version.version }}>
          {version.model}/{version.version}
        </To>
      ),
    ],
    ["Aliases", !asked && version && <AliasesOf {...version} none={<span className="muted">None</span>} />],
  ];
  return (
    <ol className="lineage">
      {links
        .filter(([, content]) => Boolean(content))
        .map(([title, content], at) => (
          <li key={title}>
            {at > 0 && <ArrowRight aria-hidden />}
            <div>
              <span className="note">{title}</span>
              {content}
            </div>
          </li>
        ))}
    </ol>
  );
}
