/** View state lives in the URL, so that every view can be shared. */
import { useCallback, useEffect, useMemo, useRef, useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { address, changed, type ViewChange } from "../logic/address";

export function useView() {
  const { search } = useLocation();
  const navigate = useNavigate();
  const set = useCallback(
    (change: ViewChange, { push = false } = {}) => {
      // Two changes can come before the next render, so each starts from the address as it is now.
      const now = window.location.hash.split("?")[1] ?? "";
      void navigate({ search: changed(now, change) }, { replace: !push });
    },
    [navigate],
  );
  return useMemo(() => {
    const query = new URLSearchParams(search);
    const text = (key: string) => query.get(key) || undefined;
    return {
      set,
      text,
      /** Undefined if the key is absent. A lone empty value spells the empty list. */
      list: (key: string) => (query.has(key) ? query.getAll(key).filter(Boolean) : undefined),
      number: (key: string) => (Number.isFinite(Number(text(key))) ? Number(text(key)) : undefined),
      choice: <T extends string>(key: string, choices: readonly T[]) =>
        choices.find((choice) => choice === text(key)),
    };
  }, [search, set]);
}

/** A list for `set`, where none at all is to differ from the default. */
export const explicit = (list: string[]) => (list.length ? list : [""]);

export const useProcess = () => useView().text("process") ?? "default";

/** Addresses within the current process, unless the view names another. */
export function useAddress() {
  const process = useProcess();
  return (path: readonly (string | number)[], view: ViewChange = {}) =>
    address(path, { ...view, process: view.process ?? process });
}

export function useGo() {
  const [navigate, to] = [useNavigate(), useAddress()];
  return (...place: Parameters<typeof to>) => void navigate(to(...place));
}

/** Follows a control at once and the URL after a pause: browsers limit how often the history may change. */
export function useDraft<T>(value: T, commit: (value: T) => void, delayMs: number) {
  const [draft, setDraft] = useState<{ value: T }>();
  const timer = useRef<number>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  const change = (next: T) => {
    setDraft({ value: next });
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      commit(next);
      setDraft(undefined);
    }, delayMs);
  };
  return [draft ? draft.value : value, change] as const;
}
