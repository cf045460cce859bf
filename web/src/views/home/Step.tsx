import { Check, X } from "lucide-react";
import type { ReactNode } from "react";
import type { DemoStep } from "../../logic/demo";

const TONES = { done: "ok", active: "info", failed: "bad", waiting: "plain" };

export const Step = ({
  number,
  state,
  children,
}: {
  number: number;
  state: DemoStep["state"];
  children: ReactNode;
}) => (
  <li aria-current={state === "active" ? "step" : undefined}>
    <span className={`step-mark ${TONES[state]}`} role="img" aria-label={`Step ${number}, ${state}`}>
      {state === "done" ? <Check /> : state === "failed" ? <X /> : number}
    </span>
    <div>{children}</div>
  </li>
);
