import { useSyncExternalStore } from "react";
import { flushSync } from "react-dom";
import { PALETTES, type Theme } from "../logic/colour";

const KEY = "meltwatch.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();
let isPrinting = false;
let chosen = stored();
let current: Theme = "light";

/** A browser may forbid storage, and then a choice lasts as long as the page. */
function stored(theme?: Theme): Theme | undefined {
  try {
    if (theme) localStorage.setItem(KEY, theme);
    return (["light", "dark"] as const).find((name) => name === localStorage.getItem(KEY));
  } catch {
    return theme;
  }
}

function apply() {
  // Only read here: Chromium skips the change event of a query that was asked in the meantime.
  current = isPrinting ? "light" : (chosen ?? (system.matches ? "dark" : "light"));
  document.documentElement.dataset.theme = current;
  listeners.forEach((listener) => listener());
}

export function chooseTheme(theme: Theme) {
  chosen = stored(theme);
  apply();
}

export function followTheme() {
  // Paper is white, and the canvases must be redrawn for it before the browser takes its copy.
  const printing = (starts: boolean) => () => {
    isPrinting = starts;
    flushSync(apply);
  };
  addEventListener("beforeprint", printing(true));
  addEventListener("afterprint", printing(false));
  system.addEventListener("change", apply);
  apply();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useTheme = () => useSyncExternalStore(subscribe, () => current);

export const usePalette = () => PALETTES[useTheme()];
