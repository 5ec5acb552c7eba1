// Each way to get the npm package into dsh, in a home with no Rust and no `dsh-skills` on PATH.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { copyFileSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { chatBox, enterDsh, eventually, openSettings, PROGRAM, skill, World } from './support.js'

const FOLDER = process.env.DSH_SKILLS_TARBALLS
assert(FOLDER, 'set DSH_SKILLS_TARBALLS')
const tarballs = readdirSync(FOLDER).map((name) => join(FOLDER, name))
const complete = tarballs.find((path) => path.endsWith('-complete.tgz'))
const CREATE = ['skill_manage', { action: 'create', name: 'made', description: 'By the agent.', content: 'Body' }]

/** Serves the published packages as an npm registry, and points npm and pnpm at it. */
async function useRegistry(world) {
  const packages = tarballs
    .filter((path) => path !== complete)
    .map((path) => [JSON.parse(execFileSync('tar', ['-xzOf', path, 'package/package.json'])), readFileSync(path)])
  const url = await world.listen((request, response) => {
    const [, name, rest] = request.url.split('/')
    const [manifest, bytes] = packages.find(([manifest]) => manifest.name === name) ?? []
    if (!manifest) return response.writeHead(404).end('{}')
    if (rest === '-') return response.end(bytes)
    const { version } = manifest
    const integrity = `sha512-${createHash('sha512').update(bytes).digest('base64')}`
    const dist = { tarball: `${url}/${name}/-/${name}-${version}.tgz`, integrity }
    const document = { name, 'dist-tags': { latest: version }, versions: { [version]: { ...manifest, dist } } }
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(document))
  })
  Object.assign(world.env, { npm_config_registry: url, npm_config_offline: 'false', npm_config_audit: 'false' })
}

/** The panel switches a skill, and the agent creates one. */
async function assertPanelAndToolWork(page, dsh) {
  await openSettings(page)
  await page.locator('[data-skill="global/notes"]').getByRole('switch').click()
  await eventually(async () => assert.deepEqual(await dsh.skills(), []))
  await page.keyboard.press('Escape')
  await chatBox(page).fill('go')
  await page.keyboard.press('Enter')
  await eventually(async () => assert.deepEqual(await dsh.skills(), ['made']))
}

function newWorld(t) {
  const world = new World()
  t.after(() => world.close())
  world.write('.dsh/skills/notes.md', skill('notes'))
  return world
}

test('by name, from a registry', async (t) => {
  const world = newWorld(t)
  await assert.rejects(world.exec('sh', ['-c', 'command -v dsh-skills']))
  await useRegistry(world)
  await world.exec('dsh', ['plugin', '--profile', 'web', 'add', 'dsh-skills'])
  const dsh = await world.startDsh([CREATE])
  await assertPanelAndToolWork(await enterDsh(await world.newPage(), dsh.url), dsh)
})

for (const way of ['the complete tarball', 'what `plugin install` says to paste']) {
  test(`on the Plugins page, from ${way}`, async (t) => {
    const world = newWorld(t)
    const toPaste = () => JSON.parse(world.run('plugin', 'install', '--dsh', 'no-such-dsh', '--json')).paste
    const spec = way === 'the complete tarball' ? complete : toPaste()
    const dsh = await world.startDsh([CREATE])
    const page = await enterDsh(await world.newPage(), dsh.url)
    await page.getByRole('button', { name: 'Plugins', exact: true }).click()
    await page.getByRole('button', { name: 'Add plugin' }).first().click()
    await page.getByRole('textbox', { name: 'Package name or address' }).fill(spec)
    await page.getByRole('button', { name: 'Install', exact: true }).click()
    await page.getByRole('button', { name: 'Enable now' }).click()
    await page.getByText('Skill manager').first().waitFor()
    await page.getByRole('treeitem', { name: 'New Session' }).click()
    await assertPanelAndToolWork(page, dsh)
  })
}

test("the packaged command applies a collection, and the model's next request lists it", async (t) => {
  const world = new World()
  t.after(() => world.close())
  await useRegistry(world)
  const names = ['brainstorming', 'debugging', 'planning', 'writing-plans']
  for (const name of names) world.write(`upstream/skills/${name}/SKILL.md`, skill(name))
  const commit = 'git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm skills'
  await world.exec('sh', ['-c', commit], join(world.home, 'upstream'))
  world.write('.dsh/skills.toml', '[[global.collections]]\ngit = "~/upstream"\nexclude = ["writing-*"]\n')
  await world.exec('npx', ['--yes', 'dsh-skills', 'apply'])
  assert.deepEqual(await world.skillsInRequest(), names.slice(0, 3))
  await assert.rejects(world.exec('npx', ['--yes', 'dsh-skills', 'no-such-command']), { code: 2 })
})

test('`plugin install` replaces the earlier plugin, and outlives the program that ran it', async (t) => {
  const world = newWorld(t)
  const earlier = { name: 'dsh-skills-plugin', version: '0.1.0', dsh: { bundle: { patch: './cordis.patch.yml' } } }
  world.write('.dsh/dsh-skills-plugin/package.json', JSON.stringify(earlier))
  world.write('.dsh/dsh-skills-plugin/cordis.patch.yml', '[]')
  await world.exec('dsh', ['plugin', '--profile', 'headless', 'add', join(world.home, '.dsh/dsh-skills-plugin')])
  const passing = join(world.home, 'passing')
  copyFileSync(PROGRAM, passing)
  await world.exec(passing, ['plugin', 'install', '--profile', 'headless'])
  rmSync(passing)
  const packages = () => Object.keys(JSON.parse(world.read('.dsh/profiles/headless/package.json')).dependencies ?? {})
  assert.deepEqual([packages(), world.has('.dsh/dsh-skills-plugin')], [['dsh-skills'], false])
  await world.mockModel([CREATE])
  await world.chat()
  assert.deepEqual(await world.skillsInRequest(), ['made', 'notes'])

  rmSync(join(world.home, '.dsh/profiles/headless/node_modules/dsh-skills'), { recursive: true })
  assert.deepEqual(await world.skillsInRequest(), ['made', 'notes'], 'dsh starts without the folder')
  world.run('plugin', 'uninstall', '--profile', 'headless')
  assert.deepEqual(packages(), [])
})
