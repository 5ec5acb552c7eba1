// The list: one card for each skill, grouped by scope. A card is made once and updated in place.

import { arrange, button, el, present } from './dom.js'

/** @typedef {import('./types.js').Card} Skill */
/**
 * @typedef {object} CardActions
 * @property {(skills: Skill[], on: boolean, here: boolean) => unknown} flip
 * @property {(skills: Skill[], chosen: boolean) => unknown} select
 * @property {(skill: Skill) => unknown} open
 * @property {(skill: Skill) => unknown} remove
 */

/**
 * Stays the same when a skill is renamed off or on.
 * @param {Skill} skill
 */
export function idOf(skill) {
  return skill.scope === 'plugin' ? skill.name : skill.path.replace(/\.disabled$/, '')
}

/**
 * @param {import('./strings.js').Translate} t
 * @param {CardActions} actions
 * @param {Skill} skill
 */
function createCard(t, actions, skill) {
  const { name } = skill
  const chosen = el('input', {
    type: 'checkbox',
    ariaLabel: t('select', { name }),
    onchange: () => actions.select([skill], chosen.checked),
  })
  const toggle = el('button', {
    role: 'switch',
    ariaLabel: t('switch', { name }),
    onclick: () => actions.flip([skill], toggle.ariaChecked !== 'true', false),
  })
  const offHere = el('input', { type: 'checkbox', onchange: () => actions.flip([skill], !offHere.checked, true) })
  const offHereLabel = el('label', {}, offHere, t('offHere'))
  const remove = Object.assign(
    button(t('delete'), () => actions.remove(skill), 'quiet'),
    { ariaLabel: t('deleteName', { name }), hidden: skill.scope === 'bundled' || skill.scope === 'plugin' },
  )
  const [about, badges, cost] = [
    el('p', { className: 'about' }),
    el('div', { className: 'badges' }),
    el('span', { className: 'cost' }),
  ]
  const title = button(name, () => actions.open(skill), 'name')
  const element = el(
    'li',
    { className: 'card' },
    el('header', {}, chosen, title, toggle),
    about,
    badges,
    el('footer', {}, cost, offHereLabel, remove),
  )
  element.dataset.skill = `${skill.scope}/${name}`

  /**
   * @param {'invalid' | 'shadowed' | 'manual' | 'modified'} kind
   * @param {string | null} reason
   */
  const badge = (kind, reason) => el('p', {}, el('span', { className: `badge ${kind}` }, t(kind)), reason)

  /**
   * @param {Skill} next
   * @param {boolean} isChosen
   * @param {boolean} hasProject
   */
  function update(next, isChosen, hasProject) {
    skill = next
    const { status } = skill
    chosen.checked = isChosen
    toggle.ariaChecked = String(skill.on)
    offHere.checked = skill.off_here
    offHereLabel.hidden = !hasProject || !skill.on || status === 'invalid' || skill.scope.startsWith('workspace')
    element.classList.toggle('off', status !== 'active' && status !== 'manual')
    about.textContent = skill.description
    cost.textContent = skill.tokens > 0 ? t('tokens', { count: skill.tokens }) : ''
    const edits = skill.modified && badge('modified', t('edited', { files: skill.modified.join(', ') }))
    badges.replaceChildren(
      ...present([status !== 'active' && status !== 'disabled' && badge(status, skill.reason), edits]),
    )
  }
  return { element, update }
}

/**
 * @param {import('./strings.js').Translate} t
 * @param {CardActions} actions
 */
export function createList(t, actions) {
  const element = el('div')
  /** @type {Map<string, ReturnType<typeof createCard>>} */
  let cards = new Map()
  /** @type {Map<string, { section: HTMLElement, all: HTMLInputElement, about: HTMLElement, list: HTMLElement }>} */
  const groups = new Map()

  /** @param {import('./types.js').Scope} scope */
  function groupOf(scope) {
    const known = groups.get(scope)
    if (known) return known
    const [all, about, list] = [
      el('input', { type: 'checkbox', ariaLabel: t('selectAll', { scope: t(scope) }) }),
      el('span'),
      el('ul'),
    ]
    const group = { section: el('section', {}, el('h3', {}, all, t(scope), about), list), all, about, list }
    groups.set(scope, group)
    return group
  }

  /**
   * @param {import('./types.js').State} state
   * @param {Skill[]} matches
   * @param {number} limit How many cards of each scope to draw.
   * @param {Set<string>} selection
   * @returns {boolean} Whether any card was left undrawn.
   */
  function draw(state, matches, limit, selection) {
    const drawn = new Map()
    const sections = state.roots.flatMap(({ scope, label }) => {
      const skills = matches.filter((skill) => skill.scope === scope)
      if (skills.length === 0) return []
      const { section, all, about, list } = groupOf(scope)
      about.textContent = [label, skills.length].filter(Boolean).join(' · ')
      all.checked = skills.every((skill) => selection.has(idOf(skill)))
      all.onchange = () => actions.select(skills, all.checked)
      const elements = skills.slice(0, limit).map((skill) => {
        const key = `${idOf(skill)}\n${skill.name}`
        const card = cards.get(key) ?? createCard(t, actions, skill)
        card.update(skill, selection.has(idOf(skill)), state.project !== null)
        drawn.set(key, card)
        return card.element
      })
      arrange(list, elements)
      return [section]
    })
    cards = drawn
    arrange(element, sections)
    return drawn.size < matches.length
  }
  return { element, draw }
}
