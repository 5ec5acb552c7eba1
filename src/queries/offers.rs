//! The skills that a source offers, and which of them an addition means.

use std::sync::Arc;

use crate::api::{Addition, Offer};
use crate::base::pattern::Patterns;
use crate::base::text::{did_you_mean, some_of};
use crate::base::{ErrorKind, Problem, Remedy, Result, t};
use crate::source::discover::Found;
use crate::source::{Kind, Source, Sources, Spec, address};

/// The source that a user has typed.
pub(crate) struct OpenedSource {
    pub spec: Spec,
    pub source: Arc<Source>,
    /// Those in unusual places too.
    pub skills: Vec<Found>,
}

impl OpenedSource {
    pub fn open(sources: &Sources, addition: &Addition) -> Result<Self> {
        let mut spec = address::interpret(&sources.remote, &addition.source)?;
        if let Some(reference) = &addition.reference {
            if spec.kind == Kind::Url {
                return Err(Problem::new(
                    ErrorKind::Usage,
                    t!("--ref goes with a git source", "--ref 只能用于 git 来源"),
                ));
            }
            spec.kind = Kind::Git;
            spec.set_ref(reference)?;
        }
        if let Some(subdir) = &addition.subdir {
            spec.set_subdir(subdir)?;
        }
        let source = sources.get(&spec, None, addition.all && spec.subdir.is_empty())?;
        let skills = source.layout(&spec.subdir, true)?.skills.clone();
        Ok(Self { spec, source, skills })
    }

    /// The skills that a collection of this source has.
    pub fn usual(&self) -> Vec<&Found> {
        self.skills.iter().filter(|found| !found.unusual).collect()
    }

    pub fn offers(&self) -> Result<Vec<Offer>> {
        let usual = self.usual();
        let offer = |(found, description): (&&Found, String)| {
            Some(Offer { name: found.name.clone()?, path: found.path.clone(), description })
        };
        Ok(usual.iter().zip(self.source.descriptions(&usual)?).filter_map(offer).collect())
    }

    /// The skills that the addition asks for.
    pub fn pick(&self, addition: &Addition) -> Result<Vec<&Found>> {
        let usual = self.usual();
        let names: Vec<_> = usual.iter().map(|found| found.name.as_deref().unwrap_or(&found.path)).collect();
        if addition.skills.is_empty() {
            if usual.len() > 1 && !addition.all {
                let (count, list) = (usual.len(), names.join(", "));
                let message = t!("the source has {count} skills: {list}", "来源中有 {count} 个技能：{list}");
                return Err(Problem::new(ErrorKind::Choose, message).remedy(Remedy::PickSkills));
            }
            return Ok(usual);
        }

        let mut picked = Vec::<&Found>::new();
        for typed in &addition.skills {
            let mut matched = self.matching(typed)?;
            if matched.is_empty() {
                let list = some_of(&names);
                let message =
                    t!("the source has no skill `{typed}`, only {list}", "来源中没有技能 `{typed}`，只有 {list}");
                return Err(Problem::new(ErrorKind::NotInSource, message).hint(did_you_mean(typed, names)));
            }
            matched.retain(|found| !picked.iter().any(|other| other.path == found.path));
            picked.extend(matched);
        }
        Ok(picked)
    }

    /// The skills that a name, pattern or path fits. Those in unusual places count only if no other does.
    fn matching(&self, typed: &str) -> Result<Vec<&Found>> {
        let pattern = Patterns::new([typed])?;
        let fits = |found: &&Found| {
            let fits_path = found.path == typed || (typed.contains('/') && pattern.is_match(&found.path));
            fits_path || pattern.is_match(found.name.as_deref().unwrap_or_default())
        };
        let (unusual, usual): (Vec<_>, Vec<_>) = self.skills.iter().filter(fits).partition(|found| found.unusual);
        Ok(if usual.is_empty() { unusual } else { usual })
    }
}
