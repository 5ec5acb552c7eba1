#!/usr/bin/env node
// The `dsh-skills` command of the npm package. It runs the native program, and ends as that does.

import { spawn } from 'node:child_process'
import { failedProgram, findProgram, missingProgram } from './program.js'

/** @param {(lang: import('../src/types.js').Lang) => string} message */
function fail(message) {
  console.error(message(new Intl.DateTimeFormat().resolvedOptions().locale.startsWith('zh') ? 'zh' : 'en'))
  process.exit(1)
}

/** @param {string} program */
function run(program) {
  const child = spawn(program, process.argv.slice(2), { stdio: 'inherit' })
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
    // On Windows the console tells the program itself, and `kill` would end it in the middle of a run.
    process.on(signal, () => process.platform === 'win32' || child.kill(signal))
  }
  child.on('error', (error) => fail((lang) => failedProgram(lang, error.message)))
  child.on('exit', (code, signal) => {
    if (!signal) process.exit(code)
    process.removeAllListeners(signal)
    process.kill(process.pid, signal)
  })
}

const program = findProgram()
if (program) run(program)
else fail(missingProgram)
