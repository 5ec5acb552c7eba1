//! What other threads tell the daemon.

use crate::Problem;

pub(crate) enum Message {
    /// Something happened to a watched file.
    Event(notify::Result<notify::Event>),
    /// A fetch from this address ended.
    Fetched { address: String, problems: Vec<Problem> },
    /// The process was asked to end.
    Stop,
}
