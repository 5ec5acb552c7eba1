// How long the panel takes to show its list and to confirm a toggle, timed in the page. Medians in ms.

import { skill, World } from './support.js'

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1].toFixed(0)

/** Runs in the page: clicks, and resolves at the first frame that is painted with `selector` in the panel. */
const untilPainted = (element, selector) =>
  new Promise((resolve) => {
    const started = element ? performance.now() : 0
    element?.click()
    const look = () => {
      const isThere = [...document.querySelectorAll('div[lang]')].some((frame) =>
        frame.shadowRoot?.querySelector(selector),
      )
      if (isThere) setTimeout(() => resolve(performance.now() - started))
      else requestAnimationFrame(look)
    }
    requestAnimationFrame(look)
  })

for (const count of [20, 1000, 10_000]) {
  for (const inside of [true, false]) {
    const world = new World()
    const names = Array.from({ length: count }, (_, index) => `skill-${String(index).padStart(5, '0')}`)
    for (const name of names) {
      world.write(`.dsh/src/${name}/SKILL.md`, skill(name, `Helps with ${name}. `.repeat(8)))
      for (let file = 0; file < 7; file++) world.write(`.dsh/src/${name}/references/${file}.md`, name)
    }
    world.write(
      '.dsh/skills.toml',
      `[global.skills]\n${names.map((name) => `${name} = { path = "src/${name}" }\n`).join('')}`,
    )
    for (let run = 0; run < 3; run++) world.run('apply')
    const { page } = await world.openPanel(inside)
    await page.waitForTimeout(3000 + count * 3)
    const [lists, toggles] = [[], []]
    for (let round = 0; round < 11; round++) {
      await page.waitForTimeout(1200 + count / 2)
      if (inside) {
        await page.getByRole('button', { name: 'General' }).click()
        lists.push(await page.getByRole('button', { name: 'Skills', exact: true }).evaluate(untilPainted, '.card'))
      } else {
        await page.reload({ waitUntil: 'commit' })
        lists.push(await page.evaluate(`(${untilPainted})(null, '.card')`))
      }
      await page.waitForTimeout(300)
      toggles.push(
        await page
          .getByRole('switch')
          .first()
          .evaluate(untilPainted, `.card:first-child [aria-checked="${round % 2 === 1}"]`),
      )
    }
    console.log(
      `${count} skills, ${inside ? 'in dsh' : 'through ui'}: list ${median(lists)} ms, toggle ${median(toggles)} ms`,
    )
    await world.close()
  }
}
