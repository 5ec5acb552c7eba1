// The one long-lived `dsh-skills rpc` process. Requests and answers are lines of JSON, matched by `id`.
//
// Nothing here throws or keeps dsh alive. When the program fails, each open call gets a problem as its
// answer, and the next call starts the program again.

import { spawn } from 'node:child_process'
import { copyFileSync, existsSync, mkdirSync, renameSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { failedProgram, findProgram, missingProgram } from './program.js'

/** @typedef {import('../src/types.js').Answer} Answer */
/** @typedef {{ method: string, lang?: import('../src/types.js').Lang } & Record<string, unknown>} Request */

/** How long a program that has just started may take to show that it works. */
const START_MS = 20_000

/**
 * @param {string} message
 * @returns {Answer}
 */
const failure = (message) => ({ problem: { code: 'plugin', message } })

/**
 * Windows can't replace a running program, so running it in place would make the plugin's upgrade fail.
 * @param {string} program
 */
function unlockedCopy(program) {
  const { size, mtimeMs } = statSync(program)
  const folder = join(process.env.LOCALAPPDATA ?? tmpdir(), 'dsh-skills', 'plugin', `${size}-${Math.trunc(mtimeMs)}`)
  const copy = join(folder, 'dsh-skills.exe')
  if (!existsSync(copy)) {
    mkdirSync(folder, { recursive: true })
    copyFileSync(program, `${copy}.${process.pid}`)
    renameSync(`${copy}.${process.pid}`, copy)
  }
  return copy
}

/** One run of the program, from its start to its end. */
class Session {
  isOver = false
  #nextId = 0
  /** @type {Map<number, { request: Request, resolve(answer: Answer): void }>} */
  #open = new Map()
  #process

  /**
   * @param {string} program
   * @param {string[]} words
   */
  constructor(program, words) {
    const child = spawn(process.platform === 'win32' ? unlockedCopy(program) : program, words, { windowsHide: true })
    this.#process = child
    child.on('error', (error) => this.end(error.message))
    child.on('close', (code, signal) => this.end(signal ?? `exit ${code}`))
    // A pipe breaks when the program ends, and `close` reports that.
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.on('error', () => {})
    child.stderr.resume()
    createInterface({ input: child.stdout })
      .on('error', () => {})
      .on('line', (line) => this.#receive(line))

    const timer = setTimeout(() => this.end('timeout'), START_MS).unref()
    this.send({ method: 'ping' }).then(() => clearTimeout(timer))
  }

  /**
   * @param {Request} request
   * @returns {Promise<Answer>}
   */
  send(request) {
    return new Promise((resolve) => {
      const id = this.#nextId++
      this.#open.set(id, { request, resolve })
      this.#holdDshOpen()
      this.#process.stdin.write(`${JSON.stringify({ ...request, id })}\n`)
    })
  }

  /** @param {string} line */
  #receive(line) {
    try {
      const { id, ...answer } = JSON.parse(line)
      this.#open.get(id)?.resolve(answer)
      this.#open.delete(id)
      this.#holdDshOpen()
    } catch {
      this.end('bad output')
    }
  }

  /** Node stays alive for an answer that someone needs, but not for a wait that may never end. */
  #holdDshOpen() {
    const isBusy = [...this.#open.values()].some(({ request }) => request.method !== 'changes')
    const { stdin, stdout, stderr } = this.#process
    for (const handle of /** @type {any[]} */ ([this.#process, stdin, stdout, stderr])) {
      if (isBusy) handle.ref?.()
      else handle.unref?.()
    }
  }

  /** @param {string} cause */
  end(cause) {
    this.isOver = true
    for (const { request, resolve } of this.#open.values()) resolve(failure(failedProgram(request.lang ?? 'en', cause)))
    this.#open.clear()
    this.#holdDshOpen()
    this.#process.kill()
  }
}

export class Child {
  /** @type {Session | undefined} */
  #session
  #words
  #onStart

  /**
   * @param {string[]} words The program's arguments.
   * @param {() => void} onStart Called each time that the program has been started.
   */
  constructor(words, onStart) {
    this.#words = words
    this.#onStart = onStart
  }

  get isRunning() {
    return this.#session?.isOver === false
  }

  /**
   * @param {Request} request
   * @returns {Promise<Answer>}
   */
  async ask(request) {
    const lang = request.lang ?? 'en'
    try {
      if (!this.#session || this.#session.isOver) {
        const program = findProgram()
        if (!program) return failure(missingProgram(lang))
        this.#session = new Session(program, this.#words)
        this.#onStart()
      }
      return await this.#session.send(request)
    } catch (error) {
      return failure(failedProgram(lang, error instanceof Error ? error.message : String(error)))
    }
  }

  stop() {
    this.#session?.end('stopped')
  }
}
