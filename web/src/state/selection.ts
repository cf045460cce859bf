import { useState } from "react";
import { type Reviewable, reviewKey } from "../logic/review";

/**
 * The ticked entries of a list. Each is kept as it was when ticked, since that is the state that was seen.
 */
export function useSelection() {
  const [items, setItems] = useState<Reviewable[]>([]);
  const keys = new Set(items.map(reviewKey));
  const has = (item: Reviewable) => keys.has(reviewKey(item));
  const add = (added: Reviewable[]) => setItems([...items, ...added.filter((item) => !has(item))]);
  const remove = (removed: Reviewable[]) => {
    const removedKeys = new Set(removed.map(reviewKey));
    setItems((old) => old.filter((item) => !removedKeys.has(reviewKey(item))));
  };
  return { items, has, add, remove };
}

export type Selection = ReturnType<typeof useSelection>;
