import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

/** The crate embeds only these. */
const gzip = {
  name: 'gzip',
  writeBundle({ dir }) {
    for (const file of readdirSync(dir).map((name) => join(dir, name))) {
      writeFileSync(`${file}.gz`, gzipSync(readFileSync(file), { level: 9 }));
    }
  },
};

export default {
  plugins: [gzip],
  oxc: { jsx: { runtime: 'automatic' } },
  build: { assetsDir: '', assetsInlineLimit: 0, chunkSizeWarningLimit: 1200, reportCompressedSize: false },
  // For `npm run dev`. The node's certificate is its own, and it is on loopback.
  server: { proxy: { '/nifi-api': { target: process.env.NODE_API ?? 'https://127.0.0.1:8443', secure: false } } },
};
