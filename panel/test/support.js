// A throwaway home, the real dsh app on loopback, a mock model and Chromium.
//
// DSH_SKILLS is the program to test, DSH_APP a folder that `tests/dsh/install` has filled, and DSH_SKILLS_TARBALLS
// what `packaging/pack` wrote.

import assert from 'node:assert/strict'
import { execFile, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { chromium } from 'playwright-core'
import { mockModel } from './model.js'

const { DSH_SKILLS, DSH_APP } = process.env
assert(DSH_SKILLS && DSH_APP, 'set DSH_SKILLS and DSH_APP')

const WEB_FIX = fileURLToPath(new URL('../../tests/dsh/web-fix.cjs', import.meta.url))
/** Without these rows, dsh's Plugins page contacts public registries, and it warns of a part that its wheel lacks. */
export const NO_REGISTRIES = `- { id: ui-plugin-manager, config: { registryProbeEnabled: false } }
- { id: plugin-manager, config: { fallbackRegistries: [] } }
- { id: office-to-pdf, disabled: true }
`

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
  home = realpathSync(mkdtempSync(join(tmpdir(), 'dsh skills 家-')))
  project = join(this.home, 'shop')
  cleanups = [() => rmSync(this.home, { recursive: true, force: true, maxRetries: 5 })]
  env = {
    HOME: this.home,
    DSH_HOME: join(this.home, '.dsh'),
    // dsh, Node with pnpm, and the system's own programs: neither Rust nor dsh-skills.
    PATH: [join(DSH_APP, 'bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter),
    // dsh's executable unpacks parts of itself here.
    TMPDIR: this.home,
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
  run = (...words) =>
    execFileSync(DSH_SKILLS, words, { env: this.env, cwd: this.project, encoding: 'utf8', timeout: 90_000 })

  async close() {
    for (const cleanup of this.cleanups.reverse()) await cleanup()
  }

  /** Starts a process that ends with the test. */
  start(program, words, cwd, env = this.env) {
    const child = spawn(program, words, { env, cwd, stdio: ['ignore', 'pipe', 'inherit'] })
    const exited = once(child, 'exit')
    this.cleanups.push(() => child.kill('SIGKILL') && exited)
    return child
  }

  /** Starts a server, and returns its process and the first address that it prints. */
  async serve(program, words, cwd, env = this.env) {
    const child = this.start(program, words, cwd, env)
    let said = ''
    child.stdout.on('data', (chunk) => {
      said += chunk
    })
    return { child, url: await eventually(() => said.match(/http:\/\/127\.0\.0\.1:\d+\S*/)[0]) }
  }

  /** Answers requests on loopback until the test ends, and returns the address. */
  async listen(answer) {
    const server = createServer(answer)
    await once(server.listen(0, '127.0.0.1'), 'listening')
    this.cleanups.push(() => server.close().closeAllConnections())
    return `http://127.0.0.1:${server.address().port}`
  }

  /** Points dsh at a model that makes the given tool calls in turn. Returns the requests that it gets. */
  async mockModel(calls = []) {
    const requests = []
    const url = await this.listen(mockModel(calls, requests))
    for (const service of ['', 'SEARCH_', 'WEB_API_']) this.env[`DEEPSEEK_${service}BASE_URL`] = url
    return requests
  }

  exec = (program, words, cwd = this.project) =>
    promisify(execFile)(program, words, { env: this.env, cwd, timeout: 90_000 })
  chat = (cwd) => this.exec('dsh', ['--profile', 'headless', 'go'], cwd)

  /** The skills that the model is told of in a new headless chat. */
  async skillsInRequest() {
    const requests = await this.mockModel()
    await this.chat()
    const catalog = JSON.stringify(requests[0].messages).split('<available_skills>')[1] ?? ''
    return [...catalog.split('</available_skills>')[0].matchAll(/\\n- `([a-z0-9-]+)`: /g)].map(([, name]) => name)
  }

  /** Starts dsh's web app with a chat open in the project. `skills` is what that chat is offered. */
  async startDsh(calls = []) {
    const requests = await this.mockModel(calls)
    if (!this.has('.dsh/cordis.patch.yml')) this.write('.dsh/cordis.patch.yml', NO_REGISTRIES)
    const env = { ...this.env, NODE_OPTIONS: `--require "${WEB_FIX}"` }
    const { child, url } = await this.serve('dsh', ['web', '--no-open', '--port', '0'], this.home, env)
    const login = await eventually(() => fetch(url, { redirect: 'manual' }))
    const cookie = login.headers.getSetCookie()[0].split(';')[0]
    const post = (method, payload, headers = { cookie }) =>
      fetch(new URL(`/api/${method}`, url), {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload }),
      })
    const api = async (method, request) => {
      const { result } = await (await post(method, { args: { request } })).json()
      assert(result.ok, JSON.stringify(result))
      return result.value
    }
    const { workspace } = await eventually(() => api('workspace/create', { path: this.project }))
    const { sessionId } = await api('session/create', { workspaceId: workspace.workspaceId })
    const skills = async () => (await api('skills/list', { sessionId })).skills.map(({ name }) => name).sort()
    return { url, skills, post, requests, child }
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
    const url = inside ? dsh.url : (await this.serve(DSH_SKILLS, ['ui'], this.project)).url
    if (inside) await openSettings(await enterDsh(page, url))
    else await page.goto(url)
    return { page, dsh, url }
  }
}

export async function enterDsh(page, url) {
  await page.goto(url)
  await page.getByRole('button', { name: /^(Continue|继续)$/ }).click()
  return page
}

export const chatBox = (page) => page.locator('[contenteditable=true]').last()

export async function openSettings(page) {
  await page.getByRole('button', { name: /^(Account menu|账[号户]菜单)$/ }).click()
  await page.getByRole('menuitem', { name: /^(Settings|设置)/ }).click()
  await page.getByRole('button', { name: /^(Skills|技能)$/ }).click()
}

export const PROGRAM = DSH_SKILLS
