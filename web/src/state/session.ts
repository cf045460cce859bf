/** Who is signed in, and what they may do. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { hasPermission, type Permission } from "../logic/roles";
import { NO_REFETCH, queryClient } from "./cache";

export const useSession = () =>
  useQuery({
    queryKey: ["session"],
    queryFn: () => unwrap(api.GET("/api/v1/session")),
    refetchOnMount: false,
  });

/** Whether the user has a permission. True if none is needed. */
export function useHasPermission(permission: Permission | undefined): boolean {
  const caller = useSession().data?.caller;
  if (!permission) return true;
  return !!caller && hasPermission(caller.role, permission);
}

export const signIn = (key: string) => unwrap(api.POST("/api/v1/session", { body: { key } }));

export const useSignIn = () => useMutation({ mutationFn: signIn, gcTime: 0 });

export const useSignOut = () =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: () => unwrap(api.DELETE("/api/v1/session")),
    onSuccess: async () => {
      await queryClient.invalidateQueries({ queryKey: ["session"] });
      // The next person at this browser may not be allowed to see what this one has loaded.
      queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "session" });
    },
  });
