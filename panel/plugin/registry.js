// The plugin's dealings with dsh's registry of skills, which also holds skills that lie in no root.
//
// The registry has layers. Plugins register in the lowest. In the web and desktop apps, the skill folders
// are read in the layer of a chat's preset, which hides the lowest whatever the ranks are.

import { readdir } from 'node:fs/promises'
import { join } from 'node:path'

const PROVIDER = 'dsh-skills'
/** It loses to a project's folders (100, 200), and beats plugins (250) and `customSkillDirs` (300). */
const MASK_RANK = 240
const ROOT_SOURCES = ['project-dsh', 'project-agents', 'user-dsh', 'user-agents']

export class Registry {
  /** Tells dsh to read the skills again now. Its own watcher takes 200 ms or more to notice a change. */
  invalidate = () => {}
  /** @type {string | undefined} */
  globalRoot
  #ctx
  /** @type {WeakSet<object>} */
  #maskedPresets = new WeakSet()

  /** @param {any} ctx dsh's context, with its `skills` service. */
  constructor(ctx) {
    this.#ctx = ctx
    ctx.skills.registerProvider((/** @type {{ invalidate(): void }} */ control) => {
      this.invalidate = control.invalidate
      return this.#provider()
    })
    ctx.on('agent/created', (/** @type {{ agent: object }} */ { agent }) =>
      this.#maskInPreset((scopes) => scopes.scopeParentOf(agent)),
    )
  }

  /** A mask in the global root ranks below plugins and `customSkillDirs`, so this repeats it above them. */
  #provider() {
    /** @param {{ cwd?: string }} options */
    const list = async ({ cwd }) => {
      // A chat always has a folder. Without one it is `pluginSkills` that asks, and wants to see behind the masks.
      if (cwd === undefined || !this.globalRoot) return []
      const files = await readdir(this.globalRoot).catch(() => [])
      return files
        .flatMap((file) => /^_([a-z0-9]+(?:-[a-z0-9]+)*)\.off\.md$/.exec(file)?.[1] ?? [])
        .map((name) => ({
          name,
          description: 'Turned off by dsh-skills.',
          invocation: { modelInvocable: false, userInvocable: false },
          source: 'user-dsh',
          provider: PROVIDER,
          rank: MASK_RANK,
        }))
    }
    return { name: PROVIDER, list, get: async () => undefined }
  }

  /** @param {(scopes: any) => object | undefined} presetOf Picks the preset, given dsh's package for scopes. */
  async #maskInPreset(presetOf) {
    try {
      // @ts-expect-error dsh lends its own packages to plugins.
      const scopes = await import('@deepseek-ai/dsh-scope')
      const preset = presetOf(scopes)
      if (!preset || this.#maskedPresets.has(preset)) return
      this.#maskedPresets.add(preset)
      scopes.createScope(this.#ctx, preset).ctx.skills.registerProvider(() => this.#provider())
    } catch (error) {
      this.#ctx.logger.warn(`dsh-skills: ${error}`)
    }
  }

  /** The scope of a new chat, if this profile has presets. */
  async #defaultPreset() {
    const presets = this.#ctx.get('agentPresets')
    if (presets?.acquireScope) return presets.acquireScope()
    return { key: await presets?.standingKeyFor() }
  }

  /** The skills that dsh has beyond the roots, as the program wants them. */
  async pluginSkills() {
    const lease = await this.#defaultPreset()
    try {
      await this.#maskInPreset(() => lease.key)
      const [lowest, offered] = await Promise.all(
        [undefined, lease.key].map((scope) => this.#ctx.skills.list({ scope })),
      )
      const isForeign = (/** @type {any} */ skill) =>
        !ROOT_SOURCES.includes(skill.source) && (skill.source !== 'bundled' || skill.provider !== 'filesystem')
      const winners = offered.filter(isForeign)
      const names = new Set(winners.map((/** @type {any} */ skill) => skill.name))
      const hidden = lowest.filter((/** @type {any} */ skill) => isForeign(skill) && !names.has(skill.name))
      return [...winners, ...hidden].map((skill) => ({
        name: skill.name,
        description: skill.description,
        model: skill.invocation.modelInvocable,
        user: skill.invocation.userInvocable,
        path: skill.path ?? (skill.resourceBase?.path ? join(skill.resourceBase.path, 'SKILL.md') : null),
        wins: names.has(skill.name),
        outranks_global: skill.source === 'custom' || (skill.provider === 'runtime' && !lease.key),
      }))
    } finally {
      await lease[Symbol.asyncDispose]?.()
    }
  }
}
