import { defineConfig } from '@playwright/test';
import { execFileSync } from 'node:child_process';

const chromium = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();

export default defineConfig({
  testDir: 'tests',
  outputDir: '../../target/console',
  reporter: 'list',
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 10_000 },
  use: {
    actionTimeout: 10_000,
    ignoreHTTPSErrors: true,
    screenshot: 'only-on-failure',
    viewport: { width: 1440, height: 900 },
    launchOptions: {
      executablePath: chromium,
      args: [
        '--disable-gpu',
        '--disable-quic',
        // The node makes its own certificate. Playwright's setting for that does not reach downloads.
        '--ignore-certificate-errors',
        // The browser finds no host but loopback, whatever a page or the browser itself asks for.
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      ],
    },
  },
  projects: [
    { name: 'console', testMatch: '*.test.ts' },
    { name: 'flow', testMatch: 'flow.check.ts' },
    { name: 'measure', testMatch: 'measure.check.ts' },
    { name: 'screens', testMatch: 'screens.check.ts', timeout: 600_000 },
  ],
});
