//! Gathers the doctor's findings: in the roots, in the manifests, and in the environment.

use std::path::Path;

use super::symptom::{Fix, Symptom};
use super::{skills, strays};
use crate::api::{Action, Diagnosis, Finding, Listing, Report, Status};
use crate::base::text::some_of;
use crate::base::{Env, ErrorKind, Problem, Remedy, Result, t};
use crate::queries::list::listing;
use crate::workspace::Workspace;

/// `pending` is what `apply` would do. The findings that lose a skill come first.
pub(crate) fn diagnose(workspace: &Workspace, pending: Result<Report>) -> Diagnosis {
    let listing = listing(workspace);
    let of_symptom =
        |Symptom { problem, loses_skill, fix }| Finding { problem, loses_skill, is_fixable: fix.is_some() };
    let mut findings: Vec<_> = examine(workspace).into_iter().map(of_symptom).collect();
    match pending {
        Ok(report) => findings.extend(manifest_findings(report, &listing)),
        Err(problem) if problem.kind == ErrorKind::NoManifest => {}
        Err(problem) => findings.push(finding(problem, false)),
    }
    findings.extend(environment_findings(&workspace.env));
    findings.sort_by_key(|finding| !finding.loses_skill);
    Diagnosis { listing, findings }
}

/// Everything that is wrong in the roots that dsh reads here.
pub(crate) fn examine(workspace: &Workspace) -> Vec<Symptom> {
    let mut symptoms = Vec::new();
    for root in workspace.roots.current.iter().map(|&root| &workspace.roots[root]) {
        for hazard in &root.scan.hazards {
            let fix = if hazard.is_dead_link { Fix::remove_link(root, &hazard.path) } else { None };
            symptoms.push(Symptom { problem: hazard.problem.clone(), loses_skill: true, fix });
        }
        let is_hazard =
            |name: &str| root.scan.hazards.iter().any(|hazard| hazard.path.starts_with(root.path.join(name)));
        let others = root.scan.others.iter().filter(|name| !is_hazard(name));
        symptoms.extend(others.filter_map(|name| strays::examine(workspace, root, name)));
    }
    for (root, entry) in workspace.current_entries().filter(|(_, entry)| entry.on) {
        symptoms.extend(skills::examine(workspace, root, entry));
    }
    symptoms
}

fn finding(problem: Problem, loses_skill: bool) -> Finding {
    Finding { problem, loses_skill, is_fixable: false }
}

fn manifest_findings(pending: Report, listing: &Listing) -> Vec<Finding> {
    let mut findings = Vec::new();
    let changes = pending.changes.iter().filter(|change| change.action != Action::Adopt);
    let names: Vec<_> = changes.map(|change| &change.name).collect();
    if !names.is_empty() {
        let message = t!(
            "the manifest has changes to {list} that are not applied",
            "清单对 {list} 的更改尚未应用",
            list = some_of(&names)
        );
        let problem = Problem::new(ErrorKind::Pending, message).remedy(Remedy::ApplyFirst);
        findings.push(finding(problem, !pending.catalog.appear.is_empty()));
    }
    let is_there =
        |name: &String| listing.skills.iter().any(|skill| skill.name == *name && skill.status != Status::Shadowed);
    // The roots' hazards are among the symptoms already.
    for problem in pending.problems.into_iter().filter(|problem| problem.kind != ErrorKind::CatalogHazard) {
        let loses_skill = problem.name.as_ref().is_some_and(|name| !is_there(name));
        findings.push(finding(problem, loses_skill));
    }
    findings
}

/// A root that is given by a relative path depends on where dsh was started.
fn environment_findings(env: &Env) -> Vec<Finding> {
    let is_relative = |value: &str| !Path::new(value).is_absolute();
    let is_expanded = |value: &str| value.trim().is_empty() || value.starts_with('~');
    let mut keys = Vec::new();
    if env.var("DSH_AGENTS_HOME").is_some_and(|value| is_relative(value) && !is_expanded(value)) {
        keys.push("DSH_AGENTS_HOME");
    }
    if env.var("DSH_BUNDLED_SKILL_DIR").is_some_and(is_relative) {
        keys.push("DSH_BUNDLED_SKILL_DIR");
    }
    let warn = |key| {
        let message = t!(
            "dsh takes {key} literally, from the folder that it starts in",
            "dsh 会按字面理解 {key}，并以其启动目录为基准"
        );
        let advice = t!("set it to an absolute path, or unset it", "请将它设为绝对路径，或取消设置");
        finding(Problem::new(ErrorKind::Environment, message).hint(advice), false)
    };
    keys.into_iter().map(warn).collect()
}
