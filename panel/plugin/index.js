// The plugin's half in dsh's process. It forwards the panel's calls and the agent's to the program.

import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'

/** @type {{ program: string, dshHome: string, manifest: string | null, tool: object }} */
const settings = JSON.parse(readFileSync(new URL('./settings.json', import.meta.url), 'utf8'))
const READ_ONLY = ['state', 'show', 'diff']

/**
 * @param {object} request
 * @returns {Promise<import('../src/types.js').Answer>}
 */
function ask(request) {
  const words = settings.manifest ? ['rpc', `--file=${settings.manifest}`] : ['rpc']
  const options = { env: { ...process.env, DSH_HOME: settings.dshHome }, maxBuffer: 2 ** 29, windowsHide: true }
  return new Promise((resolve) => {
    const child = execFile(settings.program, words, options, (error, stdout) => {
      const message = `${error?.message}. If dsh-skills has moved, run \`dsh-skills plugin install\` again.`
      resolve(error ? { problem: { code: 'plugin', message } } : JSON.parse(stdout))
    })
    // A program that can't start closes the pipe, and the callback reports that.
    child.stdin?.on('error', () => {}).end(JSON.stringify(request))
  })
}

/** @param {any} ctx dsh's context. */
export function apply(ctx) {
  // dsh's watcher takes 200 ms or more to notice a change, and the model's next step comes sooner. A
  // provider of no skills may tell the registry to look again at once.
  let invalidate = () => {}
  ctx.inject(['skills'], (/** @type {any} */ ctx) => {
    ctx.skills.registerProvider((/** @type {{ invalidate(): void }} */ control) => {
      invalidate = control.invalidate
      return { name: 'dsh-skills', list: async () => [], get: async () => undefined }
    })
  })

  /** @param {{ method: string } & Record<string, unknown>} request */
  async function forward(request) {
    const answer = await ask(request)
    if (!READ_ONLY.includes(request.method)) invalidate()
    return answer
  }

  ctx.inject(['tools'], (/** @type {any} */ ctx) => {
    ctx.tools.register({
      ...settings.tool,
      output: {
        schema: { type: 'string' },
        render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: 'text', text }],
      },
      /**
       * @param {object} parameters
       * @param {any} exec
       */
      async execute(parameters, exec) {
        const { value, problem } = await forward({
          method: 'tool',
          arguments: parameters,
          folder: exec.agent?.session.header.cwd,
        })
        if (problem) throw new Error(problem.message)
        return value
      },
    })
  })

  ctx.inject(['connection'], (/** @type {any} */ ctx) => {
    /** @type {(endpoint: string, request: Parameters<typeof forward>[0]) => Promise<object>} */
    const handle = async (_, request) => ({ ok: true, value: await forward(request) })
    ctx.connection.rpc.handle('/dsh-skills', handle, { authority: 'loopback' })
  })
}
