import { Upload } from "lucide-react";
import { type DragEvent, type ReactNode, useRef, useState } from "react";
import { fromDrop, fromInput, type PickedFile } from "../../state/files";
import { Button } from "./Button";
import { ErrorNotice } from "./States";

interface FileButtonProps {
  children: string;
  /** Names the input, where the button's text does not say enough. */
  label?: string;
  choose?: "file" | "files" | "folder";
  disabled?: boolean;
  onFiles: (files: PickedFile[]) => void;
}

export function FileButton({ children, label, choose = "file", disabled, onFiles }: FileButtonProps) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button disabled={disabled} onClick={() => input.current?.click()}>
        {children}
      </Button>
      <input
        ref={input}
        type="file"
        hidden
        aria-label={label ?? children}
        multiple={choose === "files"}
        {...(choose === "folder" && { webkitdirectory: "" })}
        onChange={({ target }) => {
          if (target.files?.length) onFiles(fromInput(target.files));
          // Otherwise the same file could not be chosen twice in a row.
          target.value = "";
        }}
      />
    </>
  );
}

interface Props {
  title: string;
  children?: ReactNode;
  many?: boolean;
  disabled?: boolean;
  onFiles: (files: PickedFile[]) => void;
}

export function DropZone({ title, children, many, disabled, onFiles }: Props) {
  const [isOver, setOver] = useState(false);
  const [error, setError] = useState<Error>();
  const hover = (over: boolean) => (event: DragEvent) => {
    event.preventDefault();
    setOver(over && !disabled);
  };
  const drop = (event: DragEvent) => {
    hover(false)(event);
    setError(undefined);
    if (!disabled) fromDrop(event.dataTransfer).then(onFiles, setError);
  };
  const button = { disabled, onFiles };
  return (
    <div
      className={isOver ? "drop over" : "drop"}
      onDragOver={hover(true)}
      onDragLeave={hover(false)}
      onDrop={drop}
    >
      <Upload aria-hidden />
      <strong>{title}</strong>
      {children && <p className="muted">{children}</p>}
      <div className="row">
        <FileButton {...button} choose={many ? "files" : "file"}>
          {many ? "Choose files" : "Choose a file"}
        </FileButton>
        {many && (
          <FileButton {...button} choose="folder">
            Choose a folder
          </FileButton>
        )}
      </div>
      <ErrorNotice error={error} />
    </div>
  );
}
