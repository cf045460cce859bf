import type { Verdict } from "../../api/types";
import { urlOf } from "../../api/urls";
import { capitalised, fixed, placeOf } from "../../logic/format";
import { useVerdict } from "../../state/verdicts";
import { poolFacts } from "../datasets/FramePanel";
import { CtBadge, DecisionBadge, OpenBadge, OutcomeBadge, Simulated, TrialBadge } from "../ui/Badge";
import { Download } from "../ui/Download";
import { Facts, Hash, Time } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Loaded, Notice } from "../ui/States";
import { To } from "../ui/To";
import { Explanation } from "./Explanation";
import { VerdictReview } from "./VerdictReview";

interface Props {
  /** Called once the user has given a disposition. */
  onDecided?: (verdict: Verdict) => void;
  onUnsaved?: (isUnsaved: boolean) => void;
}

function Details({ verdict }: { verdict: Verdict }) {
  const { process, job, part, model, probability, threshold } = verdict;
  return (
    <Facts
      facts={[
        [
          "Probability",
          probability != null && (
            <>
              <strong>{fixed(probability, 3)}</strong> of a pore; bad from {fixed(threshold, 3)}
            </>
          ),
        ],
        [
          "Part",
          part && (
            <To path={["monitor", "parts", part]} view={{ process, job }}>
              {job ? `${part} of ${job}` : part}
            </To>
          ),
        ],
        ["Job", !part && job],
        ["Machine", verdict.machine],
        ["Place", placeOf(verdict)],
        ...poolFacts(verdict.melt_pool),
        ["Judged", <Time at={verdict.created_at} />],
        [
          "Model",
          <>
            <To path={["models", model.name]} view={{ process, version: model.version }}>
              {model.name}/{model.version}
            </To>{" "}
            on {model.provider.toUpperCase()}
          </>,
        ],
        ["Input hash", <Hash of={verdict.input_sha256} />],
      ]}
    />
  );
}

function VerdictDetail({ verdict, onDecided, onUnsaved }: Props & { verdict: Verdict }) {
  const { id, label, reason, trial, repeat_of, review, disposition, ct_result, blob } = verdict;
  const badges = (
    <>
      <OutcomeBadge of={label} />
      {ct_result?.label && <CtBadge of={ct_result} />}
      {review === "open" && <OpenBadge />}
      {review === "decided" && disposition && <DecisionBadge of={disposition.decision} />}
      {trial && <TrialBadge />}
      <Simulated when={verdict.simulated} />
    </>
  );
  const file = blob && (
    <Download
      href={urlOf("get", "/api/v1/porosity/predictions/{id}/file", { path: { id } })}
      name={`frame-${id}`}
      label="Download the frame's file"
    />
  );
  return (
    <div className="stack">
      <Card title="Verdict" badges={badges} actions={file}>
        {reason && <Notice tone="warn">{capitalised(reason)}</Notice>}
        {repeat_of && (
          <Notice tone="info">
            <p>
              This frame was sent before. It counts once, and shares the review of{" "}
              <To path={["monitor", "verdicts", repeat_of]}>its first verdict</To>.
            </p>
          </Notice>
        )}
        <div className="columns">
          <Details verdict={verdict} />
          <VerdictReview verdict={verdict} onDecided={() => onDecided?.(verdict)} onUnsaved={onUnsaved} />
        </div>
      </Card>
      {blob ? (
        <Explanation verdict={verdict} />
      ) : (
        <Notice tone="info">The frame was not kept, so it can be neither shown nor explained.</Notice>
      )}
    </div>
  );
}

export const VerdictById = ({ id, ...callbacks }: Props & { id: string }) => (
  <Loaded query={useVerdict(id)} height={480}>
    {(verdict) => <VerdictDetail verdict={verdict} {...callbacks} />}
  </Loaded>
);
