// The plugin's half in the browser: the panel as a section of dsh's Settings.

import { mount } from '../src/panel.js'
import { translator } from '../src/strings.js'

window.__ModuleLoader__.load({
  id: 'dsh-skills-plugin',
  factory(load) {
    const { createElement, useEffect, useRef, useSyncExternalStore } = load('react')
    return {
      inject: ['slots', 'connection', 'locale'],
      /** @param {any} ctx dsh's client context. */
      apply(ctx) {
        const language = () => (ctx.locale.getSnapshot().active.startsWith('zh') ? 'zh' : 'en')
        /** @param {() => void} listener */
        const subscribe = (listener) => ctx.locale.subscribe(listener)
        /** @param {object} request */
        async function call(request) {
          const result = await ctx.connection.rpc.call('/dsh-skills', 'call', request)
          if (!result.ok) throw new Error(result.error.message)
          return result.value
        }
        // The `/` menu keeps its own copy of the catalog, and drops it only on this event.
        const changed = () => ctx.emit('connection/reset')

        function Section() {
          const container = useRef(null)
          const lang = useSyncExternalStore(subscribe, language)
          useEffect(() => mount(container.current, { lang, call, changed }), [lang])
          return createElement('div', { ref: container })
        }
        const section = {
          name: 'settings.section',
          id: 'dsh-skills',
          order: 17,
          label: () => translator(language())('title'),
        }
        ctx.slots.inject('settings.section', () => ctx.slots.register(section, Section))
      },
    }
  },
})
