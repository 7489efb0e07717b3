/** A second node and Debian's ZooKeeper, beside the node that the browser talks to. */

import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, Node } from './node';
import { expect, test as base } from './screen';

interface Cluster {
  second: Node;
  /** Starts both nodes, with the parameter `node` set to `first` and `second`, and logs in to the first. */
  open(flow: string): Promise<void>;
}

export const test = base.extend<{ cluster: Cluster }>({
  cluster: async ({ ui, node }, use) => {
    const [second, port] = [new Node(await freePort()), await freePort()];
    const shared = (name: string): string => join(second.directory, name);
    const settings = [
      'dataDir=zookeeper',
      `clientPort=${port}`,
      'clientPortAddress=127.0.0.1',
      'admin.enableServer=false',
    ];
    writeFileSync(shared('zoo.cfg'), settings.join('\n'));
    writeFileSync(shared('secrets.key'), randomBytes(32).toString('base64'), { mode: 0o600 });
    second.run(['certs', 'first=127.0.0.1', 'second=127.0.0.1']);
    const server = ['-cp', '/usr/share/java/zookeeper.jar', 'org.apache.zookeeper.server.ZooKeeperServerMain'];
    const zookeeper = spawn('java', [...server, 'zoo.cfg'], { cwd: second.directory, stdio: 'ignore' });
    const ended = once(zookeeper, 'close');
    const flags = async (name: string): Promise<string[]> => [
      `--zookeeper=127.0.0.1:${port}`,
      `--cluster=127.0.0.1:${await freePort()}`,
      '--cluster-allow=first;second',
      `--cert=${shared(`certs/${name}.pem`)}`,
      `--secrets-key=${shared('secrets.key')}`,
      `--param=node=${name}`,
    ];
    const connected = async (): Promise<number> =>
      (await node.api('GET /flow/cluster/summary')).clusterSummary.connectedNodeCount;
    const open = async (flow: string): Promise<void> => {
      await second.start(`parameters: { node: any }\n${flow}`, await flags('second'));
      await ui.open(`parameters: { node: any }\n${flow}`, await flags('first'));
      await expect.poll(connected, { timeout: 90_000 }).toBe(2);
    };
    await use({ second, open });
    await Promise.all([node.stop(), second.stop(), zookeeper.kill('SIGKILL'), ended]);
    await second.remove();
  },
});
