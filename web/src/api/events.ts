import type { EventKind, Forecast, Schemas, Section } from "./types";
import { urlOf } from "./urls";

export const EVENT_KINDS = Object.keys({
  verdict: 1,
  alarm: 1,
  section: 1,
  monitoring: 1,
  problem: 1,
  disposition: 1,
  part: 1,
  job: 1,
  alias: 1,
} satisfies Record<EventKind, 1>) as EventKind[];

/** The `data` of a `section` event. The spec leaves an event's data open. */
export interface SectionNews {
  dataset: string;
  last: Section;
  next: Forecast | null;
}

const RECONNECT_MS = 3000;

/** Follows a process's events until the returned function is called. */
export function follow(
  process: string,
  onEvent: (event: Schemas["Event"]) => void,
  onConnection: (isOpen: boolean) => void,
) {
  let source: EventSource | undefined;
  let retry: number | undefined;
  const close = () => {
    clearTimeout(retry);
    source?.close();
  };
  const open = () => {
    close();
    // A browser has six connections to a host, and hidden tabs must not use them up.
    if (document.hidden) return;
    source = new EventSource(urlOf("get", "/api/v1/events/stream", { query: { process } }));
    source.onopen = () => onConnection(true);
    source.onerror = () => {
      onConnection(false);
      // The browser reconnects by itself, except after an answer with an error status.
      if (source?.readyState === EventSource.CLOSED) retry = window.setTimeout(open, RECONNECT_MS);
    };
    for (const kind of EVENT_KINDS) {
      source.addEventListener(kind, ({ data }: MessageEvent<string>) =>
        onEvent(JSON.parse(data) as Schemas["Event"]),
      );
    }
  };
  document.addEventListener("visibilitychange", open);
  open();
  return () => {
    document.removeEventListener("visibilitychange", open);
    close();
  };
}
