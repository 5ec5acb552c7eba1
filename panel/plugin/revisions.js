// Counts changes, so that a browser can wait for the next one instead of asking again and again.

/** A wait ends after this long even without a change, so that a lost connection holds nothing. */
const LONGEST_WAIT_MS = 240_000

export class Revisions {
  /** The counts start from the clock, so that a page notices a restart of dsh as a change. */
  #counts = { files: Date.now(), catalog: Date.now() }
  /** @type {Set<() => void>} */
  #waiting = new Set()

  /** @param {'files' | 'catalog'} kind Whether the panel's files changed, or what dsh offers. */
  count(kind) {
    this.#counts[kind]++
    for (const wake of this.#waiting) wake()
  }

  /**
   * @param {import('../src/types.js').Revision | undefined} since The revision that the caller has.
   * @param {AbortSignal} signal
   * @returns {Promise<import('../src/types.js').Revision>}
   */
  async next(since, signal) {
    if (since?.files === this.#counts.files && since.catalog === this.#counts.catalog) {
      await new Promise((resolve) => {
        const wake = () => {
          clearTimeout(timer)
          this.#waiting.delete(wake)
          resolve(undefined)
        }
        const timer = setTimeout(wake, LONGEST_WAIT_MS).unref()
        this.#waiting.add(wake)
        signal.addEventListener('abort', wake)
      })
    }
    return { ...this.#counts }
  }
}
