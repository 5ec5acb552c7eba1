// The plugin's half in dsh's process. It forwards the panel's calls and the agent's to the program.

import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { Child } from './child.js'
import { Registry } from './registry.js'
import { Revisions } from './revisions.js'

/** A burst of changes to dsh's catalog counts as one after this much quiet. */
const QUIET_MS = 30

/** What the three parts of the plugin share: the program, dsh's registry, and the count of changes. */
class Bridge {
  revisions = new Revisions()
  /** @type {Registry | undefined} */
  registry
  /** Counts the starts of the program, so that only the latest one is followed. */
  #starts = 0

  /** @param {string[]} words The program's arguments. */
  constructor(words) {
    this.child = new Child(words, () => this.#follow(++this.#starts))
  }

  /**
   * Passes on the changes that the program reports, for as long as it runs.
   * @param {number} start
   */
  async #follow(start) {
    /** @type {import('../src/types.js').Revision | undefined} */
    let since
    while (this.child.isRunning && start === this.#starts) {
      const { value } = await this.child.ask({ method: 'changes', since })
      if (!value) return
      if (value.files !== since?.files) this.revisions.count('files')
      if (since && value.catalog !== since.catalog) this.registry?.invalidate()
      since = value
    }
  }

  /** Tells the program of the skills that only dsh can see, and learns where the global masks are. */
  async reportSkills() {
    const { registry } = this
    const skills = await registry?.pluginSkills().catch(() => undefined)
    if (!registry || !skills) return
    const { value } = await this.child.ask({ method: 'plugin_skills', plugin: fileURLToPath(import.meta.url), skills })
    if (value && value.global_root !== registry.globalRoot) {
      registry.globalRoot = value.global_root
      registry.invalidate()
    }
  }

  /** @param {import('./child.js').Request} request */
  async forward(request) {
    if (request.method === 'tool' || !this.child.isRunning) await this.reportSkills()
    const answer = await this.child.ask(request)
    if (answer.value?.run) this.registry?.invalidate()
    return answer
  }
}

/**
 * @param {any} ctx dsh's context, with its `skills` service.
 * @param {Bridge} bridge
 */
function followCatalog(ctx, bridge) {
  bridge.registry = new Registry(ctx)
  /** @type {NodeJS.Timeout | undefined} */
  let timer
  const changed = () => {
    clearTimeout(timer)
    timer = setTimeout(() => {
      bridge.revisions.count('catalog')
      bridge.reportSkills()
    }, QUIET_MS).unref()
  }
  ctx.on('skills/change', changed)
  // A chat's first request must not go out before the masks are in force.
  ctx.on('agent/created', () => (bridge.registry?.globalRoot ? undefined : bridge.reportSkills()))
  ctx.effect(() => () => clearTimeout(timer))
  changed()
}

/**
 * @param {any} ctx dsh's context, with its `tools` service.
 * @param {Bridge} bridge
 */
function offerTool(ctx, bridge) {
  ctx.tools.register({
    ...JSON.parse(readFileSync(new URL('./tool.json', import.meta.url), 'utf8')),
    output: {
      schema: { type: 'string' },
      render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: 'text', text }],
    },
    /**
     * @param {object} parameters
     * @param {any} exec
     */
    async execute(parameters, exec) {
      const folder = exec.agent?.session.header.cwd
      const { value, problem } = await bridge.forward({ method: 'tool', arguments: parameters, folder })
      if (problem) throw new Error(problem.message)
      return value.text
    },
  })
}

/**
 * dsh checks its login before a request reaches this route.
 * @param {any} ctx dsh's context, with its `connection` service.
 * @param {Bridge} bridge
 */
function servePanel(ctx, bridge) {
  if (!ctx.connection.fetch) {
    return ctx.logger.warn('dsh-skills: the panel needs dsh 0.1.5 or later. `dsh-skills ui` serves it on its own.')
  }
  ctx.connection.fetch.register({
    path: '/api/dsh-skills/call',
    methods: ['POST'],
    requestBody: 'buffered',
    /** @param {Request} request */
    async fetch(request) {
      const { rpcId, payload } = (await request.json().catch(() => undefined)) ?? {}
      if (typeof payload?.method !== 'string') return new Response('bad request', { status: 400 })
      const value =
        payload.method === 'changes'
          ? { value: await bridge.revisions.next(payload.since, request.signal) }
          : await bridge.forward(payload)
      return Response.json({ type: 'server-response', rpcId, result: { ok: true, value } })
    },
  })
}

/**
 * @param {any} ctx dsh's context.
 * @param {{ manifest?: string }} [config] `manifest` is the file to read instead of the usual ones.
 */
export function apply(ctx, config) {
  const bridge = new Bridge(config?.manifest ? ['rpc', `--file=${config.manifest}`] : ['rpc'])
  ctx.effect(() => () => bridge.child.stop())
  for (const [service, start] of Object.entries({ skills: followCatalog, tools: offerTool, connection: servePanel })) {
    ctx.inject([service], (/** @type {any} */ ctx) => {
      try {
        start(ctx, bridge)
      } catch (error) {
        ctx.logger.warn(`dsh-skills: ${error}`)
      }
    })
  }
}
