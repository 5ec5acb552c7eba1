// Bundles the panel and the plugin into `dist/`, which the program embeds. With `--check`, it only compares.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { build } from 'esbuild'

/** @type {import('esbuild').BuildOptions} */
const common = { absWorkingDir: import.meta.dirname, bundle: true, charset: 'utf8', outdir: 'dist', write: false }

const results = await Promise.all([
  build({
    ...common,
    entryPoints: { page: 'src/page.js', client: 'plugin/client.js' },
    format: 'iife',
    loader: { '.css': 'text' },
  }),
  build({
    ...common,
    entryPoints: ['plugin/index.js', 'plugin/command.js'],
    format: 'esm',
    platform: 'node',
    packages: 'external',
  }),
])

mkdirSync(new URL('dist', import.meta.url), { recursive: true })
for (const { path, text } of results.flatMap((result) => result.outputFiles ?? [])) {
  if (!process.argv.includes('--check')) writeFileSync(path, text)
  else if (readFileSync(path, 'utf8') !== text)
    throw new Error(`${path} is stale: run \`npm --prefix panel run build\``)
}
