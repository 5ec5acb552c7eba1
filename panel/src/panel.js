// The panel. It shows what the program says and forwards what the user does; it decides nothing.

import { createList, idOf } from './cards.js'
import { askApply, askDelete, askReplace, askScope, showDetails } from './dialogs.js'
import { button, el, present } from './dom.js'
import style from './panel.css'
import { problemBox } from './problem.js'
import { translator } from './strings.js'

const PAGE_SIZE = 48
const UPLOAD_BYTES = 200 * 2 ** 20

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(String(reader.result).split('base64,')[1] ?? '')
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(file)
  })
}

/**
 * Draws the panel in `container`.
 * @param {HTMLElement} container
 * @param {import('./types.js').Host} host
 * @returns {() => void} Takes it down again.
 */
export function mount(container, host) {
  const t = translator(host.lang)
  const frame = container.appendChild(el('div', { lang: host.lang === 'zh' ? 'zh-CN' : 'en' }))
  const root = frame.attachShadow({ mode: 'open' })
  const stage = { root, t }
  /** @type {import('./types.js').State | undefined} */
  let state
  /** @type {string | null} */
  let project = null
  /** @type {Set<string>} */
  const selection = new Set()
  let limit = PAGE_SIZE
  /** Counts requests for the state, so that a late answer never replaces a newer one. */
  let asked = 0
  /** Changes run one after another, in the order of the clicks. */
  let queue = Promise.resolve()

  /**
   * @param {import('./types.js').Call} request
   * @returns {Promise<import('./types.js').Answer>}
   */
  const call = (request) =>
    host
      .call({ lang: host.lang, project, ...request })
      .catch((error) => ({ problem: { code: 'unreachable', message: t('unreachable', { error: String(error) }) } }))

  /** What each button that a problem can bring does. */
  const remedies = { review, repair: () => change({ method: 'repair' }) }

  /** @param {import('./types.js').Problem} problem */
  const problemLine = (problem) =>
    problemBox(problem, problem.button && button(t(problem.button), remedies[problem.button]))

  /** @param {import('./types.js').Answer} answer */
  function tell({ value, problem }) {
    if (problem) return status.replaceChildren(problemLine(problem))
    /** @type {import('./types.js').Report} */
    const { changes, problems, notes } = value
    const named = changes.slice(0, 3).map((change) => `${change.name} ${t(`did-${change.action}`)}`)
    const list = named.join(', ') + (changes.length > named.length ? ` (+${changes.length - named.length})` : '')
    const summary = list ? t('done', { changes: list }) : t('unchanged')
    status.replaceChildren(...[summary, ...notes].map((line) => el('div', {}, line)), ...problems.map(problemLine))
  }

  /** @param {import('./types.js').Call} request */
  function change(request) {
    const answer = queue.then(() => call(request))
    queue = answer.then(tell)
    queue.then(() => refresh(true))
    return answer
  }

  async function refresh(force = false) {
    const turn = ++asked
    const { value, problem } = await call({ method: 'state', since: force ? null : (state?.revision ?? null) })
    if (turn !== asked) return
    if (value) state = value
    if (value) project = value.project
    if (problem)
      notices.replaceChildren(
        problemLine(problem),
        button(t('retry'), () => refresh()),
      )
    else if (value || notices.childElementCount > 0) draw()
  }

  const scopes = () =>
    (state?.roots ?? [])
      .map(({ scope }) => scope)
      .filter(
        (scope) => scope !== 'bundled' && scope !== 'plugin' && (project !== null || !scope.startsWith('workspace')),
      )

  /** @type {import('./cards.js').CardActions} */
  const actions = {
    async flip(skills, on, here) {
      const cards = skills.map(({ name, scope, masked_in }) => ({ name, scope, masked_in }))
      const { value } = await change({ method: 'switch', on, here, skills: cards })
      // The switch moves as soon as the program confirms it. The rest follows with the next state.
      if (value?.problems.length !== 0) return
      for (const skill of skills) Object.assign(skill, here ? { off_here: !on } : { on })
      draw()
    },
    select(skills, chosen) {
      for (const skill of skills) selection[chosen ? 'add' : 'delete'](idOf(skill))
      draw()
    },
    async open({ name, scope }) {
      const answer = await call({ method: 'show', name, scope })
      if (answer.problem) return tell(answer)
      const { choice, to } = await showDetails(
        stage,
        answer.value,
        scopes().filter((other) => other !== scope),
      )
      if (choice) change({ method: 'relocate', name, scope, to, keep: choice === 'copy' })
    },
    remove: async ({ name, scope }) => (await askDelete(stage, name)) && change({ method: 'remove', name, scope }),
  }

  /** @param {File[]} files */
  async function upload(files) {
    for (const file of files) {
      if (file.size > UPLOAD_BYTES)
        return tell({ problem: { code: 'limit', message: t('tooLarge', { file: file.name }) } })
      const scope = await askScope(stage, file.name, scopes())
      if (!scope) return
      /** @type {import('./types.js').Call} */
      const request = { method: 'add', file_name: file.name, data: await base64(file), scope, replace: false }
      const { problem } = await change(request)
      const isReplaceable = problem?.code === 'exists' || problem?.code === 'conflict'
      if (isReplaceable && (await askReplace(stage, problem))) await change({ ...request, replace: true })
    }
  }

  async function review() {
    const answer = await call({ method: 'diff' })
    if (answer.problem) tell(answer)
    else if (await askApply(stage, answer.value)) change({ method: 'apply', plan: answer.value.plan })
  }

  const selected = () => (state?.skills ?? []).filter((skill) => selection.has(idOf(skill)))

  /** @param {number} next */
  function showUpTo(next) {
    limit = next
    draw()
  }

  const summary = el('p', { className: 'summary' })
  const search = el('input', {
    type: 'search',
    placeholder: t('search'),
    ariaLabel: t('search'),
    oninput: () => showUpTo(PAGE_SIZE),
  })
  const projects = el('select', { ariaLabel: t('project'), hidden: true })
  projects.onchange = () => {
    project = projects.value
    refresh(true)
  }
  const picker = el('input', { type: 'file', accept: '.zip,.skill,.gz,.tgz,.md', multiple: true, hidden: true })
  picker.onchange = () => {
    upload([...(picker.files ?? [])])
    picker.value = ''
  }
  const undo = Object.assign(
    button(t('undo'), () => change({ method: 'undo' })),
    { disabled: true },
  )
  const count = el('span')
  const bulk = el('div', { className: 'bar', hidden: true }, count)
  bulk.append(
    button(t('enable'), () => actions.flip(selected(), true, false)),
    button(t('disable'), () => actions.flip(selected(), false, false)),
    button(t('clear'), () => actions.select(selected(), false), 'quiet'),
  )
  const waiting = el('span')
  const pending = el(
    'div',
    { className: 'bar pending', hidden: true },
    waiting,
    button(t('review'), review),
    button(t('apply'), () => change({ method: 'apply', plan: null }), 'primary'),
  )
  const [notices, status, empty] = [
    el('div'),
    el('div', { role: 'status' }),
    el('p', { className: 'empty', hidden: true }),
  ]
  const list = createList(t, actions)
  const more = Object.assign(
    button(t('more'), () => showUpTo(limit + PAGE_SIZE)),
    { hidden: true },
  )
  const nearEnd = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && more.click())
  nearEnd.observe(more)

  function draw() {
    if (!state) return
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean)
    const matches = state.skills.filter((skill) =>
      words.every((word) => `${skill.name} ${skill.description}`.toLowerCase().includes(word)),
    )
    summary.textContent = t('summary', { offered: state.offered, tokens: state.tokens })
    if (projects.length !== state.projects.length || projects.value !== (project ?? '')) {
      projects.replaceChildren(
        ...state.projects.map(({ path, label }) => el('option', { value: path, selected: path === project }, label)),
      )
    }
    projects.hidden = state.projects.length === 0
    Object.assign(undo, {
      disabled: state.undo === null,
      title: state.undo ? t('undoRun', { command: state.undo }) : '',
    })
    pending.hidden = state.pending === 0
    waiting.textContent = t('pending', { count: state.pending })
    bulk.hidden = selected().length === 0
    count.textContent = t('selected', { count: selected().length })
    notices.replaceChildren(...present(state.problems.map(problemLine)))
    more.hidden = !list.draw(state, matches, limit, selection)
    Object.assign(empty, { hidden: matches.length > 0, textContent: t(state.skills.length > 0 ? 'noMatch' : 'empty') })
  }

  const tools = el(
    'div',
    { className: 'tools' },
    search,
    projects,
    undo,
    button(t('add'), () => picker.click(), 'primary'),
    picker,
  )
  const main = el(
    'main',
    {},
    el('h2', {}, t('title')),
    summary,
    el('div', { className: 'top' }, tools, bulk, status),
    pending,
    notices,
    list.element,
    more,
    empty,
  )
  main.dataset.drop = t('drop')
  // dsh would take a dropped file for an attachment to the chat.
  for (const type of /** @type {const} */ (['dragenter', 'dragover', 'dragleave', 'drop'])) {
    main.addEventListener(type, (event) => {
      event.preventDefault()
      event.stopPropagation()
      main.classList.toggle('dropping', type === 'dragenter' || type === 'dragover')
      if (type === 'drop') upload([...(event.dataTransfer?.files ?? [])])
    })
  }
  root.append(el('style', {}, style), main)
  refresh()
  const unsubscribe = host.subscribe(() => refresh())

  return () => {
    asked++
    unsubscribe()
    call({ method: 'close' })
    nearEnd.disconnect()
    frame.remove()
  }
}
