//! What is drawn on standard error, or asked there: progress bars and prompts.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::Duration;

use dialoguer::{Confirm, MultiSelect};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::language::say;
use super::stream::Stream;
use crate::base::text::printable;
use crate::host::frontmatter::folded;
use crate::{Offer, Progress, Result, Transfer};

/// Whether a person is there to answer.
pub(super) fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// One progress bar for each transfer. It draws nothing unless standard error is a terminal.
#[derive(Default)]
pub(super) struct Bars(OnceLock<MultiProgress>);

struct Bar(ProgressBar);

impl Progress for Bars {
    fn start(&self, source: &str) -> Box<dyn Transfer> {
        let style = ProgressStyle::with_template("{spinner} {bar:24} {percent:>3}%  {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = self
            .0
            .get_or_init(MultiProgress::new)
            .add(ProgressBar::no_length().with_style(style).with_message(printable(source).into_owned()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Box::new(Bar(bar))
    }

    fn waiting(&self) {
        Stream::Err
            .write(say("waiting for another dsh-skills run to finish…\n", "正在等待另一个 dsh-skills 运行结束…\n"));
    }
}

impl Transfer for Bar {
    fn advance(&self, done: u64, total: Option<u64>) {
        if let Some(total) = total {
            self.0.set_length(total);
        }
        self.0.set_position(done);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// A prompt hides the cursor, and Ctrl-C must not leave it hidden.
fn ask<T>(prompt: impl FnOnce() -> dialoguer::Result<T>) -> Result<T> {
    fn interrupted() -> ! {
        let _no_terminal = console::Term::stderr().show_cursor();
        std::process::exit(130)
    }
    let _set_already = ctrlc::set_handler(|| interrupted());
    match prompt().map_err(std::io::Error::from) {
        Err(error) if error.kind() == std::io::ErrorKind::Interrupted => interrupted(),
        answer => Ok(answer.inspect_err(|_| drop(console::Term::stderr().show_cursor()))?),
    }
}

/// Asks a question whose answer is no by default.
pub(super) fn confirm(question: &str) -> Result<bool> {
    ask(|| Confirm::new().with_prompt(question).default(false).wait_for_newline(true).interact())
}

/// The offers that the user ticks.
pub(super) fn pick(offers: &[Offer]) -> Result<Vec<&Offer>> {
    let width = offers.iter().map(|offer| offer.name.len()).max().unwrap_or_default();
    // A row that wraps would throw the picker's redrawing off.
    let room = usize::from(console::Term::stderr().size().1).saturating_sub("> [x] ".len() + 1);
    let row = |offer: &Offer| {
        let row = format!("{:width$}  {}", offer.name, printable(&folded(&offer.description).collect::<String>()));
        console::truncate_str(row.trim_end(), room, "…").into_owned()
    };
    let prompt =
        say("Which skills? (space picks, a picks all, enter confirms)", "添加哪些技能？（空格选择，a 全选，回车确认）");
    let picker = MultiSelect::new().with_prompt(prompt).items(offers.iter().map(row)).max_length(20).report(false);
    Ok(ask(|| picker.interact_opt())?.unwrap_or_default().into_iter().map(|index| &offers[index]).collect())
}
