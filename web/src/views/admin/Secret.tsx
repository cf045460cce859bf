import type { ReactNode } from "react";
import { GuardedButton } from "../ui/GuardedButton";
import { Snippet } from "../ui/Snippet";
import { Notice } from "../ui/States";

export const Secret = ({
  secret,
  close,
  children,
}: {
  secret: string | null | undefined;
  close: () => void;
  children: ReactNode;
}) => (
  <>
    <Notice tone="warn">Copy it now: it is shown only this once. {children}</Notice>
    <Snippet>{secret ?? ""}</Snippet>
    <div>
      <GuardedButton variant="primary" autoFocus onClick={close}>
        Done
      </GuardedButton>
    </div>
  </>
);
