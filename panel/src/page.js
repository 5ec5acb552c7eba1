// The panel on a page of its own.

import { followChanges } from './changes.js'
import { mount } from './panel.js'

const locale = document.documentElement.dataset.dshLang || navigator.language

/**
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<import('./types.js').Answer>}
 */
async function call(request, signal) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` }
  const response = await fetch('/api', { method: 'POST', headers, body: JSON.stringify(request), signal })
  if (!response.ok) throw new Error(await response.text())
  return response.json()
}

mount(document.body, {
  lang: locale.startsWith('zh') ? 'zh' : 'en',
  call,
  subscribe: (listener) => followChanges(call, listener),
})
