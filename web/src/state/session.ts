import { useMutation, useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import { hasPermission, type Permission } from "../logic/roles";
import { cache, NO_REFETCH } from "./cache";

export const useSession = () =>
  useQuery({ queryKey: ["session"], queryFn: () => body(api.GET("/api/v1/session")), refetchOnMount: false });

/** True if no permission is needed. */
export function useMay(permission: Permission | undefined): boolean {
  const caller = useSession().data?.caller;
  if (!permission) return true;
  return !!caller && hasPermission(caller.role, permission);
}

export const signIn = (key: string) => body(api.POST("/api/v1/session", { body: { key } }));

export const useSignIn = () => useMutation({ mutationFn: signIn, gcTime: 0 });

export const useSignOut = () =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: () => body(api.DELETE("/api/v1/session")),
    onSuccess: async () => {
      await cache.invalidateQueries({ queryKey: ["session"] });
      // The next person at this browser may not be allowed to see what this one has loaded.
      cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "session" });
    },
  });
