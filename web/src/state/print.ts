/** Printing a page whose data can change. */
import { useCallback, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";

/**
 * `reloadAndPrint` reloads the data and prints if that succeeds. Ctrl-P does the same. Printing from the
 * browser's menu cannot be delayed for a reload, so `isReloaded` is true only during a print of reloaded
 * data.
 */
export function usePrint(reload: () => Promise<{ isSuccess: boolean }>) {
  const [isReloaded, setReloaded] = useState(false);
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);

  const reloadAndPrint = useCallback(async () => {
    const { isSuccess } = await reload();
    // The user may have gone to another page meanwhile.
    if (!isSuccess || !isShown.current) return;
    flushSync(() => setReloaded(true));
    print();
    setReloaded(false);
  }, [reload]);

  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      const isPrintKey = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "p";
      if (!isPrintKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      if (!event.repeat) void reloadAndPrint();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [reloadAndPrint]);

  return { reloadAndPrint, isReloaded };
}

/** Puts `text` at the foot of every printed page, through the margin box in print.css. */
export function usePageFooter(text: string) {
  useEffect(() => {
    const { style } = document.documentElement;
    style.setProperty("--page-footer", `"${CSS.escape(text)}"`);
    return () => void style.removeProperty("--page-footer");
  }, [text]);
}
