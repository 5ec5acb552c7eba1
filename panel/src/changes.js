// Follows changes with one request that the other side answers only when there is news.

/** The pause after a failed request. */
const RETRY_MS = 3000

/**
 * A browser allows few connections to one server, so a hidden page gives its own up, and catches up later.
 * @param {(request: object, signal: AbortSignal) => Promise<import('./types.js').Answer>} call
 * @param {(isCatalog: boolean) => void} onChange Its argument says whether what dsh offers has changed.
 * @returns {() => void} Stops following.
 */
export function followChanges(call, onChange) {
  /** @type {import('./types.js').Revision | undefined} */
  let since
  let controller = new AbortController()

  /** @param {AbortSignal} signal */
  async function follow(signal) {
    while (!signal.aborted) {
      const answer = await call({ method: 'changes', since }, signal).catch(() => undefined)
      if (signal.aborted) return
      if (!answer?.value) {
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS))
        continue
      }
      const { files, catalog } = answer.value
      if (files !== since?.files || catalog !== since?.catalog) onChange(!!since && catalog !== since.catalog)
      since = answer.value
    }
  }

  function restart() {
    controller.abort()
    controller = new AbortController()
    if (!document.hidden) follow(controller.signal)
  }

  document.addEventListener('visibilitychange', restart)
  restart()
  return () => {
    document.removeEventListener('visibilitychange', restart)
    controller.abort()
  }
}
