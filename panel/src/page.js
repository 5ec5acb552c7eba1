// The panel on a page of its own.

import { mount } from './panel.js'

const locale = document.documentElement.dataset.dshLang || navigator.language

mount(document.body, {
  lang: locale.startsWith('zh') ? 'zh' : 'en',
  async call(request) {
    const headers = { Authorization: `Bearer ${location.hash.slice(1)}` }
    const response = await fetch('/api', { method: 'POST', headers, body: JSON.stringify(request) })
    if (!response.ok) throw new Error(await response.text())
    return response.json()
  },
})
