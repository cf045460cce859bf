/**
 * What a quality report says about a part's frames. Hashes are written in full, since paper has no tooltips.
 */
import type { PartResult, Verdict } from "../../api/types";
import { ABSENT, formatCount, formatFixed, formatPosition, plural } from "../../logic/format";
import { isCounted, isFlagged } from "../../logic/report";
import { formatPoreScore, hasLabelFreeModel } from "../../logic/verdicts";
import { AppLink } from "../ui/AppLink";
import { CtBadge, TrialBadge, VerdictBadge } from "../ui/Badge";
import { ShowAllRows, useFirstRows } from "../ui/FirstRows";
import { Card } from "../ui/Page";
import { Table } from "../ui/Table";
import { Tile, Tiles } from "../ui/Values";
import { ReviewState } from "./Disposition";
import { expectedNote, openNote, PartExports } from "./reportPieces";
import { VerdictMap } from "./VerdictMap";

const hasCtPore = ({ ct_label }: Verdict) => ct_label === "bad";

const FlaggedTable = ({ verdicts }: { verdicts: Verdict[] }) => (
  <Table
    label="Flagged frames"
    rows={verdicts}
    isMarked={hasCtPore}
    columns={[
      {
        title: "Place and frame",
        kind: "prose",
        cell: (verdict) => (
          <>
            <AppLink path={["monitor", "verdicts", verdict.id]}>
              {formatPosition(verdict) ?? "Not given"}
            </AppLink>
            <div className="note">{verdict.name}</div>
          </>
        ),
      },
      {
        title: "Verdict",
        cell: ({ label, trial }) => (trial ? <TrialBadge /> : <VerdictBadge of={label} />),
      },
      { title: "CT", cell: ({ ct_result }) => (ct_result?.label ? <CtBadge of={ct_result} /> : ABSENT) },
      {
        title: "Score",
        kind: "number",
        cell: ({ score, probability }) => (
          <>
            {formatPoreScore(score)}
            {probability != null && <div className="note">p = {formatFixed(probability, 3)}</div>}
          </>
        ),
      },
      {
        title: "Disposition",
        kind: "prose",
        cell: ({ review, disposition }) => (
          <ReviewState isOpen={review === "open"} disposition={disposition} />
        ),
      },
      {
        title: "SHA-256 of the input",
        cell: ({ input_sha256 }) => <code className="digest">{input_sha256}</code>,
      },
    ]}
  />
);

function FlaggedFrames({ verdicts }: { verdicts: Verdict[] }) {
  const rows = useFirstRows(verdicts, hasCtPore);
  return (
    <>
      <FlaggedTable verdicts={rows.shown} />
      <ShowAllRows {...rows} />
    </>
  );
}

interface Props {
  result: PartResult;
  verdicts: Verdict[];
  /** How many pores of CT lists no frame stands for. */
  listedPores: number;
}

export function PartFrames({ result, verdicts, listedPores }: Props) {
  const { counts, expected_frames } = result;
  const counted = verdicts.filter(isCounted);
  const flagged = verdicts.filter(isFlagged);
  const pores = listedPores + flagged.filter(hasCtPore).length;
  const uncounted = verdicts.length - counted.length;
  const isLabelFree = counted.length > 0 && counted.every(hasLabelFreeModel);
  const exports = <PartExports result={result} records="verdicts" />;
  return (
    <>
      <Tiles>
        <Tile title="Frames" note={expectedNote(expected_frames)}>
          {formatCount(counts.frames)}
        </Tile>
        <Tile title="Good" note={counted.some(hasLabelFreeModel) && "Means only usual"}>
          {formatCount(counts.good)}
        </Tile>
        <Tile
          title="Bad"
          tone={counts.bad > 0 && "bad"}
          note={isLabelFree ? "The model never says bad" : openNote(counts.open_bad)}
        >
          {formatCount(counts.bad)}
        </Tile>
        <Tile title="Undecidable" note={openNote(counts.open_undecidable)}>
          {formatCount(counts.undecidable)}
        </Tile>
        <Tile title="CT pores" tone={pores > 0 && "bad"} note={openNote(counts.open_pores)}>
          {formatCount(pores)}
        </Tile>
      </Tiles>
      {uncounted > 0 && (
        <p className="note">
          Not counted: {plural(uncounted, "verdict")}. Trials and resent frames never count.
        </p>
      )}
      {counted.length > 0 && <VerdictMap title="Map of the verdicts" verdicts={counted} actions={exports} />}
      {verdicts.length > 0 && (
        <Card title="Flagged frames">
          {flagged.length > 0 ? <FlaggedFrames verdicts={flagged} /> : <p>No frame was flagged.</p>}
        </Card>
      )}
    </>
  );
}
