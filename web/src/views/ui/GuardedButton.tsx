import { type ComponentProps, useEffect, useState } from "react";
import { Button } from "./Button";

/** Longer than the gap within a double click. */
const PAUSE_MS = 600;

/**
 * A button that a press meant for something else cannot set off. It ignores presses for a moment after it appears
 * and after each press, and it ignores a held key.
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
      // Unlike `disabled`, this keeps the focus and still tells of the presses that prolong the pause.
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
