//! Vectors that are 0 almost everywhere.

use std::mem;

/// The places that are not 0, and their values.
pub(super) type Sparse = Vec<(u32, f32)>;

/// Scales it to length 1, as if it also had places whose squares add up to `more`.
pub(super) fn unit(mut vector: Sparse, more: f32) -> Sparse {
    vector.retain(|(_, value)| *value != 0.0);
    let length = (vector.iter().map(|(_, value)| value * value).sum::<f32>() + more).sqrt();
    vector.iter_mut().for_each(|(_, value)| *value /= length);
    vector
}

/// Keeps the values that are farthest from 0, in the order of their places.
pub(super) fn keep_greatest(vector: &mut Sparse, count: usize) {
    if vector.len() > count {
        let order =
            |a: &(u32, f32), b: &(u32, f32)| b.1.abs().total_cmp(&a.1.abs()).then(a.0.cmp(&b.0));
        vector.select_nth_unstable_by(count, order);
        vector.truncate(count);
        vector.shrink_to_fit();
    }
    vector.sort_unstable_by_key(|(place, _)| *place);
}

/// Turns each skill's vector of terms into each term's vector of its `count` weightiest skills.
pub(super) fn invert(skills: Vec<Sparse>, terms: usize, count: usize) -> Vec<Sparse> {
    let mut inverted = vec![Sparse::new(); terms];
    for (skill, vector) in (0..).zip(skills) {
        vector.into_iter().for_each(|(term, value)| inverted[term as usize].push((skill, value)));
    }
    inverted.iter_mut().for_each(|skills| keep_greatest(skills, count));
    inverted
}

/// A sum of vectors. Taking it costs only as much as was added, however many places there are.
pub(super) struct Sum {
    values: Vec<f32>,
    touched: Vec<u32>,
}

impl Sum {
    pub fn new(places: usize) -> Self {
        Self { values: vec![0.0; places], touched: Vec::new() }
    }

    pub fn add(&mut self, vector: &[(u32, f32)], times: f32) {
        for &(place, value) in vector {
            let sum = &mut self.values[place as usize];
            if *sum == 0.0 {
                self.touched.push(place);
            }
            *sum += times * value;
        }
    }

    pub fn dot(&self, vector: &[(u32, f32)]) -> f32 {
        vector.iter().map(|&(place, value)| self.values[place as usize] * value).sum()
    }

    /// Leaves it at 0.
    pub fn take(&mut self) -> Sparse {
        let take = |place: u32| (place, mem::take(&mut self.values[place as usize]));
        self.touched.drain(..).map(take).filter(|(_, value)| *value != 0.0).collect()
    }
}
