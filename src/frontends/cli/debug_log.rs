//! The debug log: `DSH_SKILLS_LOG=debug` prints this crate's `tracing` events to standard error.

use std::fmt::{Debug, Write};
use std::time::Instant;

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

use super::stream::Stream;
use crate::base::text::printable;
use crate::base::url;

/// Starts the log if it is asked for. Without a subscriber, an event costs one comparison and formats nothing.
pub(super) fn start() {
    let Ok(level) = std::env::var("DSH_SKILLS_LOG") else { return };
    if !level.is_empty()
        && let Ok(level) = level.parse()
    {
        let _set_already = tracing::subscriber::set_global_default(Log { level, start: Instant::now() });
    }
}

/// Prints one line for each event, and ignores spans.
struct Log {
    level: LevelFilter,
    start: Instant,
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= self.level && metadata.target().starts_with("dsh_skills")
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level)
    }

    fn event(&self, event: &Event) {
        let metadata = event.metadata();
        let module = metadata.target().trim_start_matches("dsh_skills::");
        let mut line = format!("{:8.3}s {:5} {module}:", self.start.elapsed().as_secs_f64(), metadata.level());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _never_fails = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        // People paste this log into bug reports, so addresses lose their credentials.
        Stream::Err.write(&format!("{}\n", printable(&url::redact_all(&line))));
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
