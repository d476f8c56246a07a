//! A linear support vector machine for each skill, against the texts most like its own.
//!
//! Against all other texts, the work would be skills times examples. Each text is a counterexample
//! for a fixed number of skills, so it is skills plus examples, and it ranks as well.

use rayon::prelude::*;

use super::sparse::{self, Sparse, Sum};

/// How many skills a text is a counterexample for.
const RIVALS: usize = 20;
/// A term that more skills have than this says little of who the rivals are.
const SKILLS_OF_A_TERM: usize = 64;
/// Further passes gain nothing that shows in a ranking.
const PASSES: u32 = 8;
/// How much of its demand a text may be left short of, for the sake of smaller weights.
const SLACK: f32 = 0.25;
/// Another skill's request may well suit this one a little, and is let fit by this much.
const TOLERANCE: f32 = 0.15;
/// A `null` example is pushed this many times its likeness below 0, since it also has to undo the
/// fit of the skill's description.
const NULL_PUSH: f32 = 2.0;
/// A smaller weight moves no score by more than its last digit or so.
const LEAST_WEIGHT: f32 = 0.01;

pub(super) struct Text {
    pub skill: Option<usize>,
    /// Of length 1.
    pub vector: Sparse,
}

/// That a text times the weights times `sign` should be at least `least`.
#[derive(Clone, Copy)]
struct Demand {
    text: u32,
    sign: f32,
    least: f32,
}

/// Each skill's weight for each term.
pub(super) fn weights(texts: &[Text], skills: usize, terms: usize) -> Vec<Sparse> {
    let mut demands = vec![Vec::new(); skills];
    for (text, it) in (0..).zip(texts) {
        if let Some(skill) = it.skill {
            demands[skill].push(Demand { text, sign: 1.0, least: 1.0 });
        }
    }
    for (text, rivals) in (0..).zip(rivals(texts, &demands, terms)) {
        let own = texts[text as usize].skill;
        for (rival, likeness) in rivals.into_iter().filter(|it| Some(it.0 as usize) != own) {
            let least = if own.is_some() { -TOLERANCE } else { NULL_PUSH * likeness };
            demands[rival as usize].push(Demand { text, sign: -1.0, least });
        }
    }
    let solve = |sum: &mut Sum, demands: Vec<Demand>| solve(demands, texts, sum);
    demands
        .into_par_iter()
        .with_min_len(batch(skills))
        .map_init(|| Sum::new(terms), solve)
        .collect()
}

/// For each text, the skills whose mean text is most like it.
fn rivals(texts: &[Text], own: &[Vec<Demand>], terms: usize) -> Vec<Sparse> {
    let mut sum = Sum::new(terms);
    let means = own.iter().map(|own| {
        own.iter().for_each(|it| sum.add(&texts[it.text as usize].vector, 1.0));
        sparse::unit(sum.take(), 0.0)
    });
    let means = sparse::invert(means.collect(), terms, SKILLS_OF_A_TERM);
    let nearest = |sum: &mut Sum, text: &Text| {
        text.vector.iter().for_each(|&(term, value)| sum.add(&means[term as usize], value));
        let mut skills = sum.take();
        sparse::keep_greatest(&mut skills, RIVALS);
        skills
    };
    let texts = texts.par_iter().with_min_len(batch(texts.len()));
    texts.map_init(|| Sum::new(own.len()), nearest).collect()
}

/// Each batch makes a [`Sum`], so their number must not grow with the work.
fn batch(items: usize) -> usize {
    items.div_ceil(4 * rayon::current_num_threads()).max(1)
}

/// Coordinate descent on the dual of the squared hinge loss.
fn solve(demands: Vec<Demand>, texts: &[Text], weights: &mut Sum) -> Sparse {
    let mut pulls = Vec::from_iter(demands.into_iter().map(|demand| (demand, 0.0_f32)));
    for pass in 1..=PASSES {
        // Shuffled anew, but alike in every run. A fixed order slows the descent.
        let odd = 0x9e37_79b9_u32.wrapping_pow(pass);
        pulls.sort_unstable_by_key(|(demand, _)| demand.text.wrapping_mul(odd));
        for (demand, pull) in &mut pulls {
            let vector = &texts[demand.text as usize].vector;
            let slope = demand.sign * weights.dot(vector) - demand.least + SLACK * *pull;
            let step = (-slope / (1.0 + SLACK)).max(-*pull);
            if step != 0.0 {
                *pull += step;
                weights.add(vector, demand.sign * step);
            }
        }
    }
    weights.take().into_iter().filter(|(_, weight)| weight.abs() >= LEAST_WEIGHT).collect()
}
