// A problem as the panel shows it.

import { el } from './dom.js'

/**
 * @param {import('./types.js').Problem} problem
 * @param {import('./dom.js').Child} [remedy] The button that deals with it.
 */
export function problemBox({ message, excerpt, hint }, remedy) {
  return el(
    'div',
    { className: 'problem' },
    message,
    excerpt && el('pre', {}, excerpt),
    hint && el('p', { className: 'hint' }, hint),
    remedy,
  )
}
