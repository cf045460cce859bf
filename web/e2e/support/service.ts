/** A real server with a data folder of its own, and its command line. */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

const binary = resolve(process.env.MELTWATCH_BINARY ?? "../target/debug/meltwatch");

/** Without the settings that could point the tests at somebody's real service or database. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(MELTWATCH_|DATABASE_URL$)/.test(name)),
);

export class Service {
  private constructor(
    readonly url: string,
    private readonly folder: string,
    private readonly child: ChildProcess,
  ) {}

  static async start(...flags: string[]): Promise<Service> {
    const folder = await mkdtemp(join(tmpdir(), "meltwatch-e2e-"));
    // Under root, Postgres runs as another user, who must be able to reach its folder.
    await chmod(folder, 0o755);
    const args = ["serve", "--listen", "127.0.0.1:0", "--data-dir", join(folder, "data"), ...flags];
    const child = spawn(binary, args, {
      cwd: folder,
      env: { ...env, MELTWATCH_LOG: "warn" },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const url = await new Promise<string>((resolve, reject) => {
      createInterface(child.stdout).once("line", (line) => resolve(line.slice(line.indexOf("http://"))));
      child.once("error", reject);
      child.once("exit", (code) => reject(new Error(`The server exited with ${code} before it listened.`)));
    });
    return new Service(url, folder, child);
  }

  file = (...path: string[]) => join(this.folder, ...path);

  /** Runs a command in the service's folder. Its words are split at spaces. */
  async run(command: string): Promise<void> {
    await promisify(execFile)(binary, command.split(" "), {
      cwd: this.folder,
      env: { ...env, MELTWATCH_URL: this.url },
    });
  }

  /** Posts as a client other than the dashboard would. */
  async post<T>(path: string, body: object | Buffer): Promise<T> {
    const payload = Buffer.isBuffer(body) ? new Uint8Array(body) : JSON.stringify(body);
    const response = await fetch(this.url + path, {
      method: "POST",
      body: payload,
      headers: { "Content-Type": "application/json" },
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  async stop(): Promise<void> {
    if (this.child.kill("SIGTERM")) await once(this.child, "exit");
    await rm(this.folder, { recursive: true, force: true });
  }
}
