/** The light or dark theme: the user's choice, or else the system's. Printing is always light. */
import { useSyncExternalStore } from "react";
import { flushSync } from "react-dom";
import { PALETTES, type Theme } from "../logic/colour";

const STORAGE_KEY = "meltwatch.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();
let isPrinting = false;
let chosen = loadChoice();
let current: Theme = "light";

function loadChoice(): Theme | undefined {
  try {
    const stored = localStorage.getItem(STORAGE_KEY);
    return stored === "light" || stored === "dark" ? stored : undefined;
  } catch {
    // The browser forbids storage.
    return undefined;
  }
}

function saveChoice(theme: Theme) {
  try {
    localStorage.setItem(STORAGE_KEY, theme);
  } catch {
    // The browser forbids storage, so the choice lasts only as long as the page.
  }
}

function effectiveTheme(): Theme {
  if (isPrinting) return "light";
  if (chosen) return chosen;
  // Read `matches` nowhere else: Chromium skips the change event of a media query that was read in the
  // meantime.
  return prefersDark.matches ? "dark" : "light";
}

function apply() {
  current = effectiveTheme();
  document.documentElement.dataset.theme = current;
  listeners.forEach((listener) => listener());
}

export function chooseTheme(theme: Theme) {
  chosen = theme;
  saveChoice(theme);
  apply();
}

export function followTheme() {
  // Paper is white, and the canvases must be redrawn for it before the browser lays out the pages.
  const printing = (starts: boolean) => () => {
    isPrinting = starts;
    flushSync(apply);
  };
  addEventListener("beforeprint", printing(true));
  addEventListener("afterprint", printing(false));
  prefersDark.addEventListener("change", apply);
  apply();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useTheme = () => useSyncExternalStore(subscribe, () => current);

export const usePalette = () => PALETTES[useTheme()];
