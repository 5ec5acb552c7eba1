// The panel's dialogs. Each resolves to the choice that was made, or to '' if none was.

import { button, el } from './dom.js'
import { problemBox } from './problem.js'

/** @typedef {import('./types.js').Scope} Scope */
/** @typedef {{ root: ShadowRoot, t: import('./strings.js').Translate }} Stage */

/**
 * @param {Stage} stage
 * @param {string} title
 * @param {import('./dom.js').Child[]} content
 * @param {[value: string, label: string, className?: string][]} choices The one with no value gets the focus.
 * @param {import('./dom.js').Child} [beside] Stands before the buttons.
 * @returns {Promise<string>}
 */
function ask({ root }, title, content, choices, beside) {
  const dialog = el('dialog', { ariaLabel: title })
  const buttons = choices.map(([value, label, className]) =>
    Object.assign(
      button(label, () => dialog.close(value), className),
      { autofocus: value === '' },
    ),
  )
  dialog.append(
    el('h2', {}, title),
    el('div', { className: 'content' }, ...content),
    el('footer', {}, beside, ...buttons),
  )
  // Escape closes this dialog alone, and not dsh's settings behind it.
  dialog.onkeydown = (event) => event.stopPropagation()
  root.append(dialog)
  dialog.showModal()
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove()
      resolve(dialog.returnValue)
    }
  })
}

/**
 * @param {Stage} stage
 * @param {string} label
 * @param {Scope[]} scopes
 */
function scopePicker({ t }, label, scopes) {
  const options = scopes.map((scope) => el('option', { value: scope, selected: scope === 'global' }, t(scope)))
  return el('select', { ariaLabel: label }, ...options)
}

/** @param {[string, string | null][]} rows */
function table(rows) {
  const filled = rows.filter(([, value]) => value !== null)
  return el(
    'table',
    {},
    ...filled.map(([key, value]) => el('tr', {}, el('th', { scope: 'row' }, key), el('td', {}, value))),
  )
}

/**
 * @param {Stage} stage
 * @param {string} name
 */
export function askDelete(stage, name) {
  const { t } = stage
  return ask(
    stage,
    t('deleteQuestion', { name }),
    [el('p', {}, t('deleteExplained'))],
    [
      ['', t('cancel')],
      ['delete', t('delete'), 'danger'],
    ],
  )
}

/**
 * @param {Stage} stage
 * @param {string} file
 * @param {Scope[]} scopes
 * @returns {Promise<Scope | ''>}
 */
export async function askScope(stage, file, scopes) {
  const { t } = stage
  const picker = scopePicker(stage, t('addTo', { file }), scopes)
  return (
    (await ask(
      stage,
      t('addTo', { file }),
      [picker],
      [
        ['', t('cancel')],
        ['add', t('add'), 'primary'],
      ],
    )) && /** @type {Scope} */ (picker.value)
  )
}

/**
 * @param {Stage} stage
 * @param {import('./types.js').Problem} problem
 */
export function askReplace(stage, problem) {
  const { t } = stage
  return ask(
    stage,
    t('replace'),
    [el('p', {}, problem.message)],
    [
      ['', t('cancel')],
      ['replace', t('replace'), 'danger'],
    ],
  )
}

/**
 * @param {Stage} stage
 * @param {import('./types.js').Details} details
 * @param {Scope[]} scopes Where it may go.
 * @returns {Promise<{ choice: string, to: Scope }>}
 */
export async function showDetails(stage, details, scopes) {
  const { t } = stage
  // The program renders this with raw HTML escaped, no images, and web links only.
  const body = el('article', { innerHTML: details.body })
  for (const link of body.querySelectorAll('a')) Object.assign(link, { target: '_blank', rel: 'noopener noreferrer' })
  const facts = table([
    [t('path'), details.path],
    [t('origin'), details.origin],
    [t('because'), details.decided_by.join('\n')],
  ])
  const files = el(
    'details',
    {},
    el('summary', {}, `${t('files')} (${details.files.length})`),
    el('pre', {}, details.files.map((file) => file.path).join('\n')),
  )
  const picker = scopePicker(stage, t('destination'), scopes)
  /** @type {Parameters<typeof ask>[3]} */
  const choices = [
    ['move', t('move')],
    ['copy', t('copy')],
    ['', t('close'), 'primary'],
  ]
  const content = [table(details.frontmatter.map(({ key, value }) => [key, value])), body, facts, files]
  const beside = el('label', {}, t('destination'), picker)
  // A bundled skill can only be copied, and a plugin's can't even be that.
  const offered = choices.slice(['bundled', 'plugin'].indexOf(details.scope) + 1)
  const choice = await ask(stage, details.name, content, offered, details.scope === 'plugin' ? undefined : beside)
  return { choice, to: /** @type {Scope} */ (picker.value) }
}

/**
 * @param {Stage} stage
 * @param {import('./types.js').Report} plan
 */
export function askApply(stage, plan) {
  const { t } = stage
  const rows = table(
    plan.changes.map((change) => [
      change.name,
      [t(`did-${change.action}`), t(change.scope), change.detail, ...change.flags].filter(Boolean).join(' · '),
    ]),
  )
  /** @type {Record<string, string>} */
  const kinds = { '+': 'added', '-': 'removed' }
  const lines = (plan.diff ?? '').split('\n')
  const shown = lines.slice(0, 3000).map((line) => el('span', { className: kinds[line[0] ?? ''] ?? '' }, `${line}\n`))
  const diff = plan.diff && el('pre', {}, ...shown, lines.length > shown.length && '…')
  const problems = plan.problems.map((problem) => problemBox(problem))
  return ask(
    stage,
    t('pendingTitle'),
    [rows, ...problems, diff],
    [
      ['', t('cancel')],
      ['apply', t('apply'), 'primary'],
    ],
  )
}
