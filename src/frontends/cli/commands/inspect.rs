//! The commands that look at skills: `list`, `show`, `layer list` and `doctor`.

use crate::api::wire::{self, Reader};
use crate::frontends::cli::output::{Exit, Output, print_json, print_problems};
use crate::frontends::cli::render;
use crate::frontends::cli::render::report::{Detail, View};
use crate::frontends::cli::stream::Stream;
use crate::{Engine, Options, Report, Request, Result, Scope};

pub(super) fn list(engine: &Engine, query: &str, scope: Option<Scope>, output: Output) -> Exit {
    // The process is about to end, and freeing thousands of skills first would only make it slower.
    let listing = Box::leak(Box::new(engine.list(query)));
    if let Some(scope) = scope {
        listing.skills.retain(|skill| skill.scope == scope);
    }
    if output.json {
        print_json(&wire::Listing::new(listing, Reader::SCRIPT));
    } else {
        Stream::Out.write(&render::skills::listing(engine.env(), listing));
        print_problems(&listing.problems);
    }
    Exit::after(&listing.problems)
}

pub(super) fn show(engine: &Engine, name: &str, scope: Option<Scope>, output: Output) -> Result<Exit> {
    let details = engine.show(name, scope)?;
    Ok(output.result(wire::Details::new(&details, Reader::SCRIPT), || render::skills::details(engine.env(), &details)))
}

pub(super) fn layers(engine: &Engine, output: Output) -> Result<Exit> {
    let layers = engine.layers()?;
    Ok(output.result(wire::Layers { layers: &layers }, || render::layers::table(&layers)))
}

/// With `fix`, repairs first, and then reports what is left.
pub(super) fn doctor(engine: &Engine, fix: bool, output: Output) -> Result<Exit> {
    let repairs = if fix { engine.run(&Request::Repair, &Options::default())? } else { Report::default() };
    let diagnosis = engine.diagnose();
    if output.json {
        let costliest = render::doctor::costliest(&diagnosis.listing);
        print_json(&wire::Diagnosis::new(&diagnosis, &costliest, &repairs.changes, Reader::SCRIPT));
    } else {
        if !repairs.changes.is_empty() {
            Stream::Out.write(&(View::new(&repairs, output.detail(Detail::ThisRun)).text(engine) + "\n"));
        }
        Stream::Out.write(&render::doctor::diagnosis(engine.env(), &diagnosis));
    }
    let is_skill_lost = diagnosis.findings.iter().any(|finding| finding.loses_skill);
    Ok(if is_skill_lost { Exit::Problem } else { Exit::Done })
}
