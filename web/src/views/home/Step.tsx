import { Check, X } from "lucide-react";
import type { ReactNode } from "react";
import type { DemoStep } from "../../logic/demo";

const TONES = { done: "ok", active: "info", failed: "bad", waiting: "plain" };

function markOf(state: DemoStep["state"], number: number) {
  if (state === "done") return <Check />;
  if (state === "failed") return <X />;
  return number;
}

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
      {markOf(state, number)}
    </span>
    <div>{children}</div>
  </li>
);
