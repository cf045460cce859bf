/** What belongs in a part's quality report, and which events put it out of date. */
import type { Event, PartResult, Verdict } from "../api/types";

/** Neither a trial nor a resent frame counts for its part. */
export const isCounted = ({ trial, repeat_of }: Pick<Verdict, "trial" | "repeat_of">) => !trial && !repeat_of;

/** A resent frame shares its original's review, which is listed once. */
export const isFlagged = ({ review, repeat_of }: Pick<Verdict, "review" | "repeat_of">) =>
  review !== "none" && !repeat_of;

/**
 * Every change of a closed part has a `part` event. An open part has none, and other events may spell its
 * name differently, so all those of its job are taken to concern it.
 */
export function concernsPart(event: Event, part: Pick<PartResult, "id" | "job" | "closed_at">): boolean {
  if (event.kind === "part") return event.data.id === part.id;
  if (part.closed_at) return false;
  switch (event.kind) {
    case "verdict":
    case "alarm":
    case "monitoring":
    case "disposition":
      return (event.data.job ?? "") === (part.job ?? "");
    case "section":
      // A section event names no job, but it is the only sign of a new layer without alarms.
      return part.job != null;
    default:
      return false;
  }
}
