import { useState } from "react";
import { useSignIn } from "../../state/session";
import { TextField } from "../ui/Fields";
import { Form } from "../ui/Form";
import { Card, PageHeader } from "../ui/Page";
import { Brand } from "./Sidebar";

/** Shown in place of any page, without changing the address, so that a shared link opens after signing in. */
export function SignIn() {
  const [key, setKey] = useState("");
  const signIn = useSignIn();
  return (
    <main className="gate">
      <Brand />
      <Card>
        <PageHeader
          title="Sign in"
          description="This server asks for an API key. Ask an admin for one, or use the one that its first start printed."
        />
        <Form submit="Sign in" action={signIn} onSubmit={() => signIn.mutate(key.trim())}>
          <TextField
            label="API key"
            type="password"
            autoComplete="current-password"
            required
            autoFocus
            value={key}
            onChange={setKey}
          />
        </Form>
      </Card>
    </main>
  );
}
