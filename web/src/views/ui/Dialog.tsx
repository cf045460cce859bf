import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { Button, type Look } from "./Button";
import { Problem } from "./States";

interface Props {
  title: string;
  /** Makes room for a table. */
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** The browser's own modal dialog, which traps the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, wide, onClose, children }: Props) {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    element.querySelector<HTMLElement>("input, select")?.focus();
    return () => element.close();
  }, [dialog]);
  return createPortal(
    <dialog
      ref={dialog}
      className={wide ? "wide" : undefined}
      aria-labelledby={id}
      onClose={(event) => event.currentTarget.open || onClose()}
    >
      <div className="stack">
        <header className="row whole">
          <h2 id={id} className="grow">
            {title}
          </h2>
          <Button look="quiet" icon={X} label="Close" onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>,
    document.body,
  );
}

interface OpenerProps extends Look {
  /** The button's text. */
  text?: string;
  title: string;
  disabled?: boolean;
  children: (close: () => void) => ReactNode;
}

/** A button and its dialog, whose content starts afresh each time. */
export function DialogButton({ text, title, children, ...look }: OpenerProps) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button {...look} aria-haspopup="dialog" onClick={() => setOpen(true)}>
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

export interface Action {
  isPending: boolean;
  error: Error | null;
}

interface FormProps extends Look {
  /** The submit button's text. */
  submit: string;
  action?: Action;
  disabled?: boolean;
  onSubmit: () => void;
  /** What stands beside the submit button. */
  beside?: ReactNode;
  children?: ReactNode;
}

export function Form({ submit, action, disabled, onSubmit, beside, children, ...look }: FormProps) {
  // An action shows as pending only after a timeout of zero, and a second submit can come before that.
  const wasJustSent = useRef(false);
  const send = () => {
    if (wasJustSent.current || action?.isPending) return;
    wasJustSent.current = true;
    onSubmit();
    setTimeout(() => (wasJustSent.current = false));
  };
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        // React passes a dialog's events to the form around its button.
        event.stopPropagation();
        send();
      }}
    >
      {children}
      <Problem error={action?.error} />
      <div className="row">
        <Button type="submit" look="primary" {...look} disabled={disabled || action?.isPending}>
          {submit}
        </Button>
        {beside}
      </div>
    </form>
  );
}

interface ConfirmProps extends Omit<OpenerProps, "children"> {
  submit: string;
  action: Action & { mutate: (none: undefined, options: { onSuccess: () => void }) => void };
  onDone?: () => void;
  children: ReactNode;
}

/** Asks before doing what cannot be undone. */
export const Confirm = ({ submit, action, onDone, children, ...opener }: ConfirmProps) => (
  <DialogButton {...opener}>
    {(close) => {
      const onSuccess = () => {
        close();
        onDone?.();
      };
      return (
        <Form
          look="danger"
          submit={submit}
          action={action}
          onSubmit={() => action.mutate(undefined, { onSuccess })}
          beside={<Button onClick={close}>Keep it</Button>}
        >
          <p>{children}</p>
        </Form>
      );
    }}
  </DialogButton>
);
