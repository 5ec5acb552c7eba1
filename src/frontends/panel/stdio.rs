//! Serves the plugin on standard input and output. Each request and each answer is one line of JSON.

use std::io::{BufRead, Read, Write};

use super::api::Api;
use super::protocol::REQUEST_BYTES;
use crate::Result;
use crate::base::limits;

/// Answers requests side by side, until standard input closes.
pub(crate) fn serve(api: &Api) -> Result<()> {
    let mut input = std::io::stdin().lock();
    std::thread::scope(|scope| {
        let result = loop {
            let mut line = Vec::new();
            match (&mut input).take(REQUEST_BYTES + 1).read_until(b'\n', &mut line) {
                Ok(0) => break Ok(()),
                Ok(length) if length as u64 > REQUEST_BYTES => break Err(limits::too_large(limits::UPLOAD_BYTES)),
                Ok(_) => {}
                Err(error) => break Err(error.into()),
            }
            scope.spawn(move || {
                let answer = format!("{}\n", api.answer(&line));
                let _plugin_is_gone = std::io::stdout().lock().write_all(answer.as_bytes());
            });
        };
        // Runs under way are finished, but nobody waits for a change any more.
        api.stop();
        result
    })
}
