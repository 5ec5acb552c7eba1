// The plugin's half in the browser: the panel as a section of dsh's Settings, and a `/` menu that stays true.

import { followChanges } from '../src/changes.js'
import { mount } from '../src/panel.js'
import { translator } from '../src/strings.js'

window.__ModuleLoader__.load({
  id: 'dsh-skills',
  factory(load) {
    const { createElement, useEffect, useRef, useSyncExternalStore } = load('react')
    return {
      inject: ['slots', 'connection', 'locale'],
      /** @param {any} ctx dsh's client context. */
      apply(ctx) {
        const language = () => (ctx.locale.getSnapshot().active.startsWith('zh') ? 'zh' : 'en')
        /** @param {() => void} listener */
        const onLanguage = (listener) => ctx.locale.subscribe(listener)

        /**
         * @param {object} request
         * @param {AbortSignal} [signal]
         * @returns {Promise<import('../src/types.js').Answer>}
         */
        async function call(request, signal) {
          try {
            const result = await ctx.connection.rpc.call('/api', 'dsh-skills/call', request, signal)
            if (!result.ok) throw new Error(result.error.message)
            return result.value
          } catch (error) {
            // Before 0.1.5, dsh has no way for the plugin to add its route.
            if (!/HTTP 40[45]/.test(String(error))) throw error
            return { problem: { code: 'plugin', message: translator(language())('oldDsh') } }
          }
        }

        /** @type {Set<() => void>} */
        const listeners = new Set()
        ctx.effect(() =>
          followChanges(call, (isCatalog) => {
            // The `/` menu keeps its own copy of the catalog, and drops it on this event.
            if (isCatalog) ctx.emit('connection/reset')
            for (const listener of listeners) listener()
          }),
        )
        /** @param {() => void} listener */
        function subscribe(listener) {
          listeners.add(listener)
          return () => listeners.delete(listener)
        }

        function Section() {
          const container = useRef(null)
          const lang = useSyncExternalStore(onLanguage, language)
          useEffect(() => mount(container.current, { lang, call, subscribe }), [lang])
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
