import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { Button, type ButtonOptions } from "./Button";

interface Props {
  title: string;
  /** Makes room for a table. */
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** The browser's own modal dialog, which traps the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, wide, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    element.querySelector<HTMLElement>("input, select")?.focus();
    return () => element.close();
  }, []);
  return createPortal(
    <dialog
      ref={dialog}
      className={wide ? "wide" : undefined}
      aria-labelledby={id}
      onClose={(event) => {
        // Strict mode closes the dialog and opens it again, and that close event comes late.
        if (!event.currentTarget.open) onClose();
      }}
    >
      <div className="stack">
        <header className="row nowrap">
          <h2 id={id} className="grow">
            {title}
          </h2>
          <Button variant="quiet" icon={X} label="Close" onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>,
    document.body,
  );
}

export interface DialogButtonProps extends ButtonOptions {
  /** The button's text. */
  text?: string;
  title: string;
  disabled?: boolean;
  children: (close: () => void) => ReactNode;
}

/** A button and its dialog, whose content starts afresh each time. */
export function DialogButton({ text, title, children, ...buttonProps }: DialogButtonProps) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button {...buttonProps} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {text}
      </Button>
      {isOpen && (
        <Dialog title={title} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}
