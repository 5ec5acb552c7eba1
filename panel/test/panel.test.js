// Chromium drives the panel, in dsh's Settings and through `ui`, while the real dsh app runs.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { eventually, skill, World } from './support.js'

const MANIFEST = '.dsh/skills.toml'
const ZIP = new URL('../../examples/quickstart/vendor/notes.zip', import.meta.url)
const HOSTILE =
  '# Steps\n\n<img src="http://127.0.0.1:1/a" onerror="window.pwned=1"><script>window.pwned=1</script>\n\n![x](http://127.0.0.1:1/b) [go](javascript:window.pwned=1)'

for (const inside of [true, false]) {
  test(inside ? "in dsh's Settings" : 'through ui', async (t) => {
    const world = new World()
    t.after(() => world.close())
    world.write('.dsh/src/review/SKILL.md', skill('review', 'Reviews <b>code</b>.', HOSTILE))
    world.write('.dsh/skills/standup.md', skill('standup'))
    world.write('.agents/skills/standup/SKILL.md', skill('standup'))
    world.write('.dsh/skills/broken/SKILL.md', skill('broken', 'Use when: x'))
    world.write(MANIFEST, '[global.skills]\nreview = { path = "src/review" }\n')
    world.run('apply')
    const { page, dsh, url } = await world.openPanel(inside)
    const strays = []
    page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || strays.push(request.url()))
    const card = (id) => page.locator(`[data-skill="${id}"]`)
    const press = (name, within = page.locator('main:has(.tools)')) =>
      within.getByRole('button', { name, exact: true }).click()
    const dialog = page.locator('dialog')
    const agree = (names) =>
      eventually(async () => {
        assert.deepEqual(await dsh.skills(), names.split(' ').filter(Boolean))
        world.run('plan', '--check')
        assert.deepEqual((await page.locator('.card:not(.off) .name').allTextContents()).sort(), await dsh.skills())
      })

    await t.test('shows cards, badges with reasons, and costs', async () => {
      await agree('review standup')
      assert.match(await card('global/broken').textContent(), /invalid.*line 3, column 22/)
      assert.match(await card('agents/standup').textContent(), /shadowed.*~\/.dsh\/skills\/standup.md/)
      assert.match(await card('global/review').textContent(), /Reviews <b>code<\/b>\..*\d+ tokens/)
    })

    await t.test('searches', async () => {
      await page.getByRole('searchbox', { name: 'Search skills' }).fill('CODE')
      assert.deepEqual(await page.locator('.card .name').allTextContents(), ['review'])
      await page.getByRole('searchbox', { name: 'Search skills' }).fill('')
    })

    await t.test('toggles, by keyboard too', async () => {
      await card('global/review').getByRole('switch').focus()
      await page.keyboard.press('Space')
      await agree('standup')
      assert.match(world.read(MANIFEST), /state = "disabled"/)
      await page.keyboard.press('Space')
      await agree('review standup')
    })

    await t.test('turns a skill off in this project alone', async () => {
      await card('global/review').getByLabel('Off in this project').click()
      await agree('standup')
      assert.match(world.read(MANIFEST), /workspaces."~\/shop".skills\]\nreview = "disabled"/)
      await card('global/review').getByLabel('Off in this project').click()
      await agree('review standup')
    })

    await t.test('toggles many at once', async () => {
      for (const name of ['review', 'standup']) await card(`global/${name}`).getByLabel(`Select ${name}`).check()
      await press('Turn off')
      await agree('')
      await press('Undo')
      await agree('review standup')
      await press('Clear')
    })

    await t.test('adds a zip that is picked, deletes it, and undoes', async () => {
      await page.locator('.tools input[type=file]').setInputFiles(ZIP.pathname)
      await press('Add .zip', dialog)
      await agree('notes review standup')
      assert.match(world.read(MANIFEST), /notes = \{ path = "vendor\/notes.zip" \}/)
      await press('Delete notes')
      await page.keyboard.press('Escape')
      await agree('notes review standup')
      await press('Delete notes')
      await press('Delete', dialog)
      await agree('review standup')
      await press('Undo')
      await agree('notes review standup')
      await press('Undo')
      await agree('review standup')
    })

    await t.test('adds a zip that is dropped', async () => {
      const dataTransfer = await page.evaluateHandle(
        (bytes) => {
          const transfer = new DataTransfer()
          transfer.items.add(new File([new Uint8Array(bytes)], 'notes.zip'))
          return transfer
        },
        [...readFileSync(ZIP)],
      )
      await card('global/review').dispatchEvent('drop', { dataTransfer })
      await press('Add .zip', dialog)
      await agree('notes review standup')
    })

    await t.test('shows details in which a skill runs and loads nothing, and moves it', async () => {
      await press('review')
      assert.equal(await dialog.locator('article h1').textContent(), 'Steps')
      assert.equal(
        await dialog.getByRole('row', { name: 'description' }).locator('td').textContent(),
        'Reviews <b>code</b>.',
      )
      assert.equal(await dialog.locator('img, script, a[href^=javascript]').count(), 0)
      await dialog.getByRole('combobox').selectOption('workspace')
      await press('Move', dialog)
      await card('workspace/review').waitFor()
      await agree('notes review standup')
      assert.deepEqual([await page.evaluate('window.pwned'), strays], [undefined, []])
    })

    await t.test('follows changes made elsewhere, and applies pending ones', async () => {
      world.write('.dsh/src/later/SKILL.md', skill('later'))
      world.write(MANIFEST, world.read(MANIFEST).replace('[global.skills]\n', '$&later = { path = "src/later" }\n'))
      await press('Review')
      assert.match(await dialog.locator('pre').textContent(), /\+description: About later\./)
      await press('Apply', dialog)
      await agree('later notes review standup')
      world.write('.dsh/skills/later/SKILL.md', skill('later', 'Edited.'))
      await card('global/later').getByText('Edited here: SKILL.md').waitFor()
    })
  })
}

test('in a dsh that has no route for it, the panel says what it needs', async (t) => {
  const world = new World()
  t.after(() => world.close())
  const { page } = await world.openPanel(true)
  await page.route('**/api/dsh-skills/call', (route) => route.fulfill({ status: 405 }))
  await page.getByRole('button', { name: 'General' }).click()
  await page.getByRole('button', { name: 'Skills', exact: true }).click()
  await page.getByText(/needs dsh 0\.1\.5 or later.*dsh-skills ui/).waitFor()
})

test("the panel follows dsh's language", async (t) => {
  const world = new World()
  t.after(() => world.close())
  world.write('.dsh/profiles/web/cordis.patch.yml', '- id: locale\n  config:\n    preference: zh\n')
  world.write('.dsh/skills/broken.md', '# no frontmatter')
  for (const inside of [true, false]) {
    const { page } = await world.openPanel(inside)
    assert.match(await page.locator('.card').textContent(), /无效没有 frontmatter/)
  }
})
