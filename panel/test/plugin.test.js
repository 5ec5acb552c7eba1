// The plugin inside a running dsh: its guards, its failures, the `/` menu, and skills that lie in no root.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { toolResults } from './model.js'
import { chatBox, enterDsh, eventually, NO_REGISTRIES, openSettings, PROGRAM, skill, World } from './support.js'

const childrenOf = ({ pid }) =>
  execFileSync('ps', ['-o', 'pid=,comm=', '--ppid', String(pid)], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes('dsh-skills'))
    .map((line) => Number.parseInt(line, 10))

function installed(t, profile = 'web') {
  const world = new World()
  t.after(() => world.close())
  world.write('.dsh/skills/notes.md', skill('notes'))
  world.run('plugin', 'install', '--profile', profile)
  const platform = `${process.platform}-${process.arch}`
  const program = join(world.home, `.dsh/profiles/${profile}/node_modules/dsh-skills/programs/${platform}/dsh-skills`)
  // The file is a hard link into pnpm's store, so it is replaced, not overwritten.
  const replaceProgram = (text) => {
    rmSync(program, { force: true })
    if (text === PROGRAM) copyFileSync(PROGRAM, program)
    else if (text !== undefined) writeFileSync(program, text)
    if (text !== undefined) chmodSync(program, 0o755)
  }
  return { world, replaceProgram }
}

test("a call without dsh's login is refused, and an idle panel does no work", async (t) => {
  const { world } = installed(t)
  const dsh = await world.startDsh()
  assert.equal((await dsh.post('dsh-skills/call', { method: 'state' }, {})).status, 401)
  assert.equal((await dsh.post('dsh-skills/call', { method: 'state' })).status, 200)

  const page = await enterDsh(await world.newPage(), dsh.url)
  await openSettings(page)
  await page.locator('[data-skill="global/notes"]').waitFor()
  const calls = []
  page.on('request', (request) => request.url().includes('dsh-skills/call') && calls.push(request))
  const work = () => {
    const [child, ...others] = childrenOf(dsh.child)
    const ticks = readFileSync(`/proc/${child}/stat`, 'utf8').split(' ').slice(13, 17)
    return { child, others, ticks, calls: calls.length }
  }
  // The panel needs a moment to come to rest. One that polls never does.
  await eventually(async () => {
    const before = work()
    await sleep(5000)
    assert.deepEqual(work(), { ...before, others: [] })
  })
})

test('a missing, broken or crashing program gives a message, and the next call tries again', async (t) => {
  const { world, replaceProgram } = installed(t)
  replaceProgram('')
  const dsh = await world.startDsh()
  const state = async (lang) =>
    (await (await dsh.post('dsh-skills/call', { method: 'state', lang })).json()).result.value
  for (const [text, english, chinese] of [
    ['', /program stopped/, /程序意外停止/],
    [undefined, /is missing/, /缺少/],
    ['\x7fELF cut off', /program stopped/, /程序意外停止/],
    ['#!/bin/sh\necho no json\nexec sleep 60', /bad output/, /程序意外停止/],
    ['#!/bin/sh\nkill -SEGV $$', /SIGSEGV/, /程序意外停止/],
  ]) {
    replaceProgram(text)
    assert.match((await state('en')).problem.message, english)
    assert.match((await state('zh')).problem.message, chinese)
  }
  const page = await enterDsh(await world.newPage(), dsh.url)
  await openSettings(page)
  await page.getByText('program stopped').waitFor()
  replaceProgram(PROGRAM)
  await page.getByRole('button', { name: 'Try again' }).click()
  await page.locator('[data-skill="global/notes"]').waitFor()

  process.kill(childrenOf(dsh.child)[0], 'SIGKILL')
  await eventually(async () => assert.equal((await state('en')).value.offered, 1))
  assert.deepEqual(await dsh.skills(), ['notes'])
})

test('with an empty program, a chat goes on and the model is told why', async (t) => {
  const { world, replaceProgram } = installed(t, 'headless')
  replaceProgram('')
  const requests = await world.mockModel([['skill_manage', { action: 'list' }]])
  await world.chat()
  assert.match(JSON.stringify(toolResults(requests.at(-1))), /program stopped/)
})

test('with the panel closed, the / menu follows the CLI, the daemon and the agent', async (t) => {
  const { world } = installed(t)
  world.write('.dsh/skills/steady.md', skill('steady'))
  const dsh = await world.startDsh([
    ['skill_manage', { action: 'create', name: 'made', description: 'About made.', content: 'Body' }],
    ['skill_manage', { action: 'delete', name: 'notes' }],
  ])
  const page = await enterDsh(await world.newPage(), dsh.url)
  const menuComesTo = (names) =>
    eventually(async () => {
      await chatBox(page).fill('')
      await chatBox(page).pressSequentially('/')
      await page.getByRole('option', { name: /steady/ }).waitFor({ timeout: 2000 })
      const options = await page.getByRole('option', { name: /About / }).allTextContents()
      await page.keyboard.press('Escape')
      assert.deepEqual(options.map((text) => text.match(/About (\w+)/)[1]).sort(), names.split(' '))
    })
  await menuComesTo('notes steady')
  world.run('disable', 'notes')
  await menuComesTo('steady')
  world.start(PROGRAM, ['watch'], world.home)
  world.write('.dsh/skills.toml', '[global.skills]\nnotes = "enabled"\n')
  await menuComesTo('notes steady')
  await chatBox(page).fill('go')
  await page.keyboard.press('Enter')
  await menuComesTo('made steady')
})

/** A plugin that registers one skill, and provides another as the desktop app does its Office skills. */
const OTHER_PLUGIN = `export const inject = ['skills']
export function apply(ctx) {
  ctx.skills.register({ name: 'registered', description: 'About registered.', source: 'runtime', content: 'Body' })
  const invocation = { modelInvocable: true, userInvocable: true }
  const office = { name: 'office-docx', description: 'About office.', invocation, provider: 'office', source: 'bundled', rank: 600 }
  ctx.skills.registerProvider(() => ({ name: 'office', list: async () => [office], get: async () => ({ ...office, content: 'Body' }) }))
}
`
const FOREIGN = ['custom', 'office-docx', 'registered']

function addForeignSkills(world, profile) {
  world.write('other.mjs', OTHER_PLUGIN)
  world.write('custom/custom.md', skill('custom'))
  const folders = { id: 'skill-filesystem', config: { customSkillDirs: [join(world.home, 'custom')] } }
  const preset = {
    id: 'preset-standard',
    config: { id: 'standard', plugins: [{ ...folders, name: '@deepseek-ai/dsh-skill-filesystem' }] },
  }
  const rows = [
    { insert: [{ id: 'other', name: join(world.home, 'other.mjs') }] },
    profile === 'web' ? preset : folders,
  ]
  const text = rows.map((row) => `- ${JSON.stringify(row)}\n`).join('')
  world.write('.dsh/cordis.patch.yml', profile === 'web' ? NO_REGISTRIES + text : text)
}

test('skills that only dsh can see are counted, can be turned off, and are known to the doctor', async (t) => {
  const { world } = installed(t, 'headless')
  addForeignSkills(world, 'headless')
  assert.deepEqual(await world.skillsInRequest(), [...FOREIGN, 'notes'].sort())
  assert.match(world.run('disable', 'notes'), /dsh offers 3 skills/)
  assert.match(world.run('disable', ...FOREIGN), /no skill/)
  assert.deepEqual(await world.skillsInRequest(), [])
  assert.match(world.run('enable', ...FOREIGN), /dsh offers 3 skills/)
  assert.deepEqual(await world.skillsInRequest(), FOREIGN)

  for (const name of ['custom', 'office-docx']) world.write(`.dsh/skills/${name}.md`, skill(name))
  const { problems } = JSON.parse((await world.exec(PROGRAM, ['doctor', '--json']).catch((error) => error)).stdout)
  assert.deepEqual(
    problems.map(({ lost }) => lost),
    [true],
  )
  assert.match(problems[0].message, /custom\.md.*from a plugin or `customSkillDirs`/)
})

test('the panel lists and switches skills that only dsh can see', async (t) => {
  const { world } = installed(t)
  addForeignSkills(world, 'web')
  const dsh = await world.startDsh()
  const page = await enterDsh(await world.newPage(), dsh.url)
  await openSettings(page)
  await page.getByText('dsh offers 4 skills').waitFor()
  for (const [names, count] of [
    [['notes'], 1],
    [[...FOREIGN, 'notes'].sort(), 4],
  ]) {
    for (const name of FOREIGN) await page.locator(`[data-skill="plugin/${name}"]`).getByRole('switch').click()
    await page.getByText(`dsh offers ${count} skills`).waitFor()
    await eventually(async () => assert.deepEqual(await dsh.skills(), names))
  }
})
