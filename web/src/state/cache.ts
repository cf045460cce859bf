/** The cache of what the service has answered. */
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
} from "@tanstack/react-query";
import { ApiError, hasCode } from "../api/error";
import type { Page } from "../api/types";

/** How often work in progress is asked after. */
export const POLL_MS = 1000;
/** How often lists look for what other people have added. */
export const SLOW_POLL_MS = 10_000;
/** The longest page that the service gives. */
export const MOST = 10_000;

/** For what never changes, such as a frame's pixels. Invalidation passes it by. */
export const IMMUTABLE = { staleTime: "static", gcTime: 60_000, structuralSharing: false } as const;

function onError(error: Error) {
  // The key was revoked or the cookie has lapsed, and the session will say so.
  if (hasCode(error, "unauthorized")) void cache.invalidateQueries({ queryKey: ["session"] });
}

export const cache: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  // A write can touch almost any list, and only the queries on screen are fetched again.
  mutationCache: new MutationCache({
    onError,
    onSuccess: (_data, _variables, _result, mutation) =>
      void cache.invalidateQueries({ refetchType: mutation.meta?.noRefetch ? "none" : "active" }),
  }),
  defaultOptions: {
    // The service is often on the same machine, where the browser's idea of being offline means nothing.
    queries: {
      networkMode: "always",
      retry: (failures, error) =>
        failures < 2 && error instanceof ApiError && [0, 429, 503].includes(error.status),
    },
    mutations: { networkMode: "always" },
  },
});

/** For a write after which what is on screen must not be asked for again, such as its deletion. */
export const NO_REFETCH = { meta: { noRefetch: true } };

const flatten = <T>({ pages }: { pages: Page<T>[] }) => pages.flatMap((page) => page.items);

/** A list that grows by its cursor. `pollMs` applies only while it is short, since all pages are fetched again. */
export function usePaged<T>(
  queryKey: readonly unknown[],
  page: (cursor: string | undefined, signal: AbortSignal) => Promise<Page<T>>,
  { keepsPrevious, pollMs }: { keepsPrevious?: boolean; pollMs?: (items: T[]) => number } = {},
) {
  return useInfiniteQuery({
    queryKey,
    placeholderData: keepsPrevious ? keepPreviousData : undefined,
    queryFn: ({ pageParam, signal }) => page(pageParam, signal),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last) => last.next_cursor ?? undefined,
    select: flatten<T>,
    gcTime: 30_000,
    refetchOnWindowFocus: ({ state }) => (state.data?.pages.length ?? 0) <= 2,
    refetchInterval: ({ state }) =>
      pollMs && state.data && state.data.pages.length <= 2 ? pollMs(flatten(state.data)) : false,
  });
}

export type Paged<T> = ReturnType<typeof usePaged<T>>;
