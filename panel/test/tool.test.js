// The real dsh calls `skill_manage` for a mock model.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { toolResults } from './model.js'
import { PROGRAM, skill, World } from './support.js'

/** The recipe in the manual, with the program under test. */
const MCP = readFileSync(new URL('../../docs/dsh.md', import.meta.url), 'utf8')
  .match(/```yaml\n([^`]*)```/)[1]
  .replace('command: dsh-skills', `command: ${JSON.stringify(PROGRAM)}`)

for (const tool of ['skill_manage', 'mcp__skills__skill_manage']) {
  test(`${tool} creates, loads, modifies and deletes in both scopes`, async (t) => {
    const world = new World()
    t.after(() => world.close())
    world.env.DSH_HOME = join(world.home, 'elsewhere')
    world.write('elsewhere/skills.toml', '[global]\nprune = true\n')
    world.write('shop/src/file', '')
    const folder = join(world.project, 'src')
    if (tool === 'skill_manage') world.run('plugin', 'install', '--profile', 'headless')
    else world.write('elsewhere/cordis.patch.yml', MCP)

    // Each call, with what its result must say.
    const steps = ['global', 'workspace'].flatMap((scope) => {
      const name = `${scope}-notes`
      const manage = (parameters) => [
        tool,
        { name, scope, ...(tool !== 'skill_manage' && { workspace: folder }), ...parameters },
      ]
      const load = ['skill', { name }]
      return [
        [
          manage({ action: 'create', description: `Use when: ${scope}`, content: 'First body' }),
          `from the ${scope} scope`,
        ],
        [load, 'First body'],
        [manage({ action: 'modify', content: 'Second body' }), 'was modified'],
        [load, 'Second body'],
        [manage({ action: 'create', description: 'd', content: 'c' }), 'modify it'],
        [manage({ action: 'delete' }), 'was deleted'],
        [load, 'no longer available'],
      ]
    })
    const requests = await world.mockModel(steps.map(([call]) => call))
    await world.chat(folder)

    const results = toolResults(requests.at(-1))
    assert.equal(results.length, steps.length)
    for (const [index, [, said]] of steps.entries())
      assert.match(JSON.stringify(results[index].content), new RegExp(said))
    assert.match(
      JSON.stringify(requests[1].messages),
      /`global-notes`: Use when: global/,
      'in the catalog at the next step',
    )
    assert.match(JSON.stringify(requests[8].messages), /`workspace-notes`: Use when: workspace/)
    assert(world.has('elsewhere/my-skills/global-notes/SKILL.md'))
    assert.equal(JSON.parse(world.run('history', '--json')).runs.length, 6)
  })
}

test('the MCP recipe passes on every root', async (t) => {
  const world = new World()
  t.after(() => world.close())
  Object.assign(world.env, { DSH_AGENTS_HOME: '~/shared', DSH_BUNDLED_SKILL_DIR: join(world.home, 'bundled') })
  world.write('shared/skills/theirs.md', skill('theirs'))
  world.write('bundled/built-in.md', skill('built-in'))
  world.write('.dsh/cordis.patch.yml', MCP)
  const requests = await world.mockModel([['mcp__skills__skill_manage', { action: 'list' }]])
  await world.chat()
  assert.match(JSON.stringify(toolResults(requests.at(-1))), /theirs \(agents, active\).*built-in \(bundled, active\)/)
})
