import { type ComponentProps, useEffect, useState } from "react";
import { Button } from "./Button";

/** Longer than the gap within a double click. */
const PAUSE_MS = 600;

/**
 * A button that is safe from a double click or a held key that was meant for the control before it. It
 * ignores presses for a moment after it appears and after each press.
 */
export function GuardedButton({
  onClick,
  ...rest
}: Omit<ComponentProps<typeof Button>, "onClick"> & { onClick: () => void }) {
  const [presses, setPresses] = useState(0);
  const [readyAt, setReadyAt] = useState<number>();
  const isReady = readyAt === presses;
  useEffect(() => {
    const timer = setTimeout(() => setReadyAt(presses), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [presses]);
  return (
    <Button
      {...rest}
      // Unlike `disabled`, this keeps the focus and still reports clicks, each of which restarts the pause.
      aria-disabled={!isReady}
      onKeyDown={(event) => {
        if (event.repeat && event.key === "Enter") event.preventDefault();
      }}
      onClick={() => {
        setPresses(presses + 1);
        if (isReady) onClick();
      }}
    />
  );
}
