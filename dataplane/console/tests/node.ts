/** The real binary, on loopback, with a directory of its own. */

import { expect } from '@playwright/test';
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const BINARY = resolve(process.env.PENSTOCK ?? '../../target/debug/penstock');

export const PASSWORD = 'a long enough password';

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export class Node {
  readonly directory = mkdtempSync(join(tmpdir(), 'console-'));
  log = '';
  private child?: ChildProcess;

  constructor(private readonly port: number) {}

  get origin(): string {
    return `https://127.0.0.1:${this.port}`;
  }

  /** With no flow, it starts again with the one that it had. */
  async start(flow?: string, flags: string[] = []): Promise<void> {
    if (flow) writeFileSync(join(this.directory, 'flow.yaml'), flow);
    const addresses = ['--api', `127.0.0.1:${this.port}`, '--health', `127.0.0.1:${await freePort()}`];
    const child = (this.child = spawn(BINARY, ['run', 'flow.yaml', '--shards', '2', ...addresses, ...flags], {
      cwd: this.directory,
    }));
    this.log = '';
    await new Promise<void>((ready, fail) => {
      child.stderr.on('data', (text) => /\bready\b/.test((this.log += text)) && ready());
      child.on('error', fail).on('close', () => fail(new Error(`The node ended:\n${this.log}`)));
    });
    if (flow) this.givePassword('admin');
  }

  async stop(): Promise<void> {
    if (this.child?.kill('SIGKILL')) await once(this.child, 'close');
    this.child = undefined;
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.directory, { recursive: true });
  }

  run(words: string[], input?: string): void {
    execFileSync(BINARY, words, { cwd: this.directory, input, stdio: 'pipe' });
  }

  givePassword(user: string): void {
    this.run(['password', user, '--stdin'], PASSWORD);
  }

  /** As the node's owner, on its socket. `line` is a method and a path. */
  async api(line: string, body?: object) {
    const [method, path] = line.split(' ');
    const sent = request({ socketPath: join(this.directory, 'data/control.sock'), method, path: `/nifi-api${path}` });
    const [reply] = await once(sent.end(JSON.stringify(body)), 'response');
    const text = Buffer.concat(await reply.toArray()).toString();
    expect(reply.statusCode, `${line}: ${text}`).toBeLessThan(300);
    return reply.headers['content-type']?.includes('json') ? JSON.parse(text) : text;
  }

  async canvas(group = 'root') {
    return (await this.api(`GET /flow/process-groups/${group}`)).processGroupFlow.flow;
  }

  async processor(name: string) {
    const { processors } = await this.api('GET /process-groups/root/processors?includeDescendantGroups=true');
    return processors.find((it: { component: { name: string } }) => it.component.name === name);
  }

  async change(name: string, component: object): Promise<void> {
    const { id, revision } = await this.processor(name);
    await this.api(`PUT /processors/${id}`, { revision, component });
  }
}
