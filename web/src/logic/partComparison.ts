/** Which other part a part is compared with. It is never the part itself. */

/** The part from which a difference is taken. Either field defaults to that of the part itself. */
export interface Comparison {
  against_dataset?: string;
  against_part?: string;
}

interface NamedPart {
  /** Its dataset's. */
  name: string;
  part: string;
}

export const comparedPart = <T extends NamedPart>(own: T, comparison: Comparison): T => ({
  ...own,
  name: comparison.against_dataset ?? own.name,
  part: comparison.against_part ?? own.part,
});

export function namesAnotherPart(own: NamedPart, comparison: Comparison): boolean {
  const other = comparedPart(own, comparison);
  return other.name !== own.name || other.part !== own.part;
}

/** The comparison after a switch of parts. A switch to the compared sibling swaps the two. */
export function afterSwitch(comparison: Comparison, from: string, to: string): Comparison {
  const isToComparedSibling = comparison.against_dataset === undefined && comparison.against_part === to;
  return isToComparedSibling ? { against_part: from } : comparison;
}
