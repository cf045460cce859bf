import type { ReactNode } from "react";
import { Button } from "./Button";
import { DialogButton, type DialogButtonProps } from "./Dialog";
import { type Action, Form } from "./Form";

interface ConfirmProps extends Omit<DialogButtonProps, "children"> {
  submit: string;
  action: Action & { mutate: (none: undefined, options: { onSuccess: () => void }) => void };
  onDone?: () => void;
  children: ReactNode;
}

/** Asks before doing what cannot be undone. */
export const ConfirmButton = ({ submit, action, onDone, children, ...buttonProps }: ConfirmProps) => (
  <DialogButton {...buttonProps}>
    {(close) => {
      const onSuccess = () => {
        close();
        onDone?.();
      };
      return (
        <Form
          variant="danger"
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
