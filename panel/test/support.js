// A throwaway home, the real dsh app on loopback, a mock model and Chromium.
//
// DSH_SKILLS is the program to test, and DSH_APP an installed `tests/dsh/app`.

import assert from 'node:assert/strict'
import { execFile, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { chromium } from 'playwright-core'

const { DSH_SKILLS, DSH_APP } = process.env
assert(DSH_SKILLS && DSH_APP, 'set DSH_SKILLS and DSH_APP')

export const skill = (name, description = `About ${name}.`, body = 'Body') =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`

export async function eventually(check) {
  for (const deadline = Date.now() + 20_000; ; await sleep(50)) {
    try {
      return await check()
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
  }
}

export class World {
  home = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-skills-')))
  project = join(this.home, 'shop')
  cleanups = [() => rmSync(this.home, { recursive: true, force: true, maxRetries: 5 })]
  env = {
    HOME: this.home,
    PATH: [join(DSH_APP, 'node_modules/.bin'), process.env.PATH].join(delimiter),
    DSH_TELEMETRY_DISABLED: '1',
    DEEPSEEK_API_KEY: 'dummy',
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
  }

  constructor() {
    mkdirSync(join(this.project, '.git'), { recursive: true })
  }

  write(path, text) {
    mkdirSync(dirname(join(this.home, path)), { recursive: true })
    writeFileSync(join(this.home, path), text)
  }

  read = (path) => readFileSync(join(this.home, path), 'utf8')
  has = (path) => existsSync(join(this.home, path))
  run = (...words) => execFileSync(DSH_SKILLS, words, { env: this.env, cwd: this.project, encoding: 'utf8' })

  async close() {
    for (const cleanup of this.cleanups.reverse()) await cleanup()
  }

  /** Starts a server, and returns the first address that it prints. */
  async serve(program, words, cwd) {
    const child = spawn(program, words, { env: this.env, cwd, stdio: ['ignore', 'pipe', 'inherit'] })
    const exited = once(child, 'exit')
    this.cleanups.push(() => child.kill('SIGKILL') && exited)
    let said = ''
    child.stdout.on('data', (chunk) => {
      said += chunk
    })
    return eventually(() => said.match(/http:\/\/127\.0\.0\.1:\d+\S*/)[0])
  }

  /** A model that makes the given tool calls in turn. Returns the requests that it gets. */
  async mockModel(calls = []) {
    const requests = []
    const server = createServer(async (request, response) => {
      const body = await json(request)
      const step = body.messages.filter((message) => message.role === 'tool').length
      const call = body.tools && calls[step]
      if (body.tools) requests.push(body)
      const tool = call && {
        index: 0,
        id: `call-${step}`,
        type: 'function',
        function: { name: call[0], arguments: JSON.stringify(call[1]) },
      }
      const delta = { role: 'assistant', ...(tool ? { tool_calls: [tool] } : { content: 'done' }) }
      const chunks = [{ delta }, { delta: {}, finish_reason: tool ? 'tool_calls' : 'stop' }]
      const events = chunks.map((choice) => `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`)
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(`${events.join('')}data: [DONE]\n\n`)
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    this.cleanups.push(() => server.close().closeAllConnections())
    this.env.DEEPSEEK_BASE_URL = this.env.DEEPSEEK_SEARCH_BASE_URL = `http://127.0.0.1:${server.address().port}`
    return requests
  }

  chat = (cwd) => promisify(execFile)('dsh', ['--profile', 'headless', 'go'], { env: this.env, cwd, timeout: 90_000 })

  /** Starts dsh's web app with a chat open in the project. `skills` is what that chat is offered. */
  async startDsh() {
    await this.mockModel()
    const url = await this.serve('dsh', ['web', '--no-open', '--port', '0'], this.home)
    const api = async (method, payload) => {
      const body = JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload })
      const response = await fetch(new URL(`/api/${method}`, url), {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
      })
      const { result } = await response.json()
      assert(result.ok, JSON.stringify(result))
      return result.value
    }
    const { workspace } = await eventually(() => api('workspace.create', { path: this.project }))
    const { sessionId } = await api('session.create', { workspaceId: workspace.workspaceId })
    const skills = async () => (await api('skill.list', { sessionId })).skills.map(({ name }) => name).sort()
    return { url, skills }
  }

  async newPage(options = {}) {
    const executablePath = process.env.PATH.split(delimiter)
      .map((folder) => join(folder, 'chromium'))
      .find(existsSync)
    const browser = await chromium.launch({
      executablePath,
      args: [
        '--disable-gpu',
        '--disable-quic',
        '--no-first-run',
        '--disable-background-networking',
        '--disable-component-update',
        '--disable-sync',
      ],
    })
    this.cleanups.push(() => browser.close())
    const page = await browser.newPage({ viewport: { width: 1200, height: 860 }, locale: 'en-US', ...options })
    page.setDefaultTimeout(20_000)
    return page
  }

  /** Starts dsh and shows the panel, `inside` its Settings or else through `ui`. */
  async openPanel(inside, options = {}) {
    if (inside) this.run('plugin', 'install', '--profile', 'web')
    const dsh = await this.startDsh()
    const page = await this.newPage(options)
    const url = inside ? dsh.url : await this.serve(DSH_SKILLS, ['ui'], this.project)
    await page.goto(url)
    if (inside) {
      await page.getByRole('button', { name: /^(Continue|继续)$/ }).click()
      await openSettings(page)
    }
    return { page, dsh, url }
  }
}

export async function openSettings(page) {
  await page.getByRole('button', { name: /^(Settings|设置)$/ }).click()
  await page.getByRole('button', { name: /^(Skills|技能)$/ }).click()
}

export const PROGRAM = DSH_SKILLS
