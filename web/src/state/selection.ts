import { useState } from "react";
import { keyOf, type Reviewable } from "../logic/review";

/** The ticked entries of a list. Each is kept as it was when ticked, since that is the state that was seen. */
export function useSelection() {
  const [items, setItems] = useState<Reviewable[]>([]);
  const keys = new Set(items.map(keyOf));
  const has = (item: Reviewable) => keys.has(keyOf(item));
  const add = (added: Reviewable[]) => setItems([...items, ...added.filter((item) => !has(item))]);
  const remove = (removed: Reviewable[]) => {
    const removedKeys = new Set(removed.map(keyOf));
    setItems((old) => old.filter((item) => !removedKeys.has(keyOf(item))));
  };
  return { items, has, add, remove };
}

export type Selection = ReturnType<typeof useSelection>;
