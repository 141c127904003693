//! Counts terms, and weights them by TF-IDF with a sublinear term frequency.

use rayon::prelude::*;

use super::normalize::normalize;
use super::terms::{TermRule, TermWriter, WORD, correct_spelling, hash_word};
use super::words::for_each_token;
use crate::{Control, Error, Result};

/// The shares of words, of their parts and of bigrams in a row's squared norm.
const KIND_SHARES: [f32; 3] = [1.0, 1.0, 0.5];
/// A row's weights are whole multiples of its largest over this, so that a file can store bytes.
const LEVELS: f32 = 255.0;
const BYTES_PER_TASK: usize = 1 << 16;
/// A text is checked for misspellings if less than this share of it is known.
const MOSTLY_UNKNOWN: f32 = 0.5;

/// The sorted hashes of the terms of `texts`, and the number of texts that have each.
pub fn count_documents(
    texts: &[&str],
    rule: TermRule,
    control: &Control,
) -> Result<(Vec<u64>, Vec<u32>)> {
    let terms_of = |texts: &[&str]| -> Result<Vec<u64>> {
        let (mut writer, mut buffer) = (TermWriter::new(rule), String::new());
        let (mut all, mut own) = (Vec::new(), Vec::new());
        for text in texts {
            normalize(text, false, &mut buffer);
            writer.restart();
            for_each_token(&buffer, |token| writer.write(token, |term| own.push(term)));
            own.sort_unstable();
            own.dedup();
            all.append(&mut own);
        }
        control.check().map(|()| all)
    };
    let parts: Result<Vec<_>> = tasks(texts).into_par_iter().map(terms_of).collect();
    let mut terms = parts?.concat();
    terms.par_sort_unstable();
    Ok(terms
        .chunk_by(u64::eq)
        .map(|run| (run[0], run.len() as u32))
        .unzip())
}

/// Sparse rows of unit length, with sorted columns. A text with no known term has an empty row.
#[derive(Default)]
pub struct Rows {
    /// The number of entries of each row.
    pub lengths: Vec<u32>,
    /// The position of each entry's term in the vocabulary.
    pub columns: Vec<u32>,
    /// The weight of each entry.
    pub values: Vec<f32>,
    /// The share of the norm of each text's words that is in known ones.
    pub known: Vec<f32>,
}

/// The terms that are counted, and the inverse document frequency of each.
pub struct Vocabulary<'a> {
    hashes: &'a [u64],
    idf: &'a [f32],
    rule: TermRule,
    rarest: f32,
    /// For each value of the highest bits, the first term that has it.
    starts: Vec<u32>,
    shift: u32,
}

impl<'a> Vocabulary<'a> {
    /// Indexes the sorted `hashes`.
    pub fn new(hashes: &'a [u64], idf: &'a [f32], rule: TermRule) -> Result<Self> {
        if hashes.len() != idf.len() || !hashes.is_sorted() || hashes.iter().any(|h| h & 3 == 3) {
            return Err(Error::invalid("the vocabulary", "is damaged"));
        }
        let shift = 63 - hashes.len().max(1).ilog2();
        let mut starts = vec![0; (1 << (64 - shift)) + 1];
        hashes
            .iter()
            .for_each(|hash| starts[(hash >> shift) as usize + 1] += 1);
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        let rarest = idf.iter().fold(1.0, |most: f32, &own| most.max(own));
        Ok(Self {
            hashes,
            idf,
            rule,
            rarest,
            starts,
            shift,
        })
    }

    /// The rows of `texts`. A word whose idf is above `max_known_idf` does not count as known.
    pub fn transform(&self, texts: &[&str], max_known_idf: f32, control: &Control) -> Result<Rows> {
        control.begin("reading texts", texts.len());
        let counter = || Counter::new(self, max_known_idf);
        let rows_of = |counter: &mut Counter, texts: &[&str]| {
            let mut rows = Rows::default();
            texts
                .iter()
                .for_each(|text| counter.push_row(text, &mut rows));
            control.advance(texts.len()).map(|()| rows)
        };
        let parts: Result<Vec<_>> = tasks(texts)
            .into_par_iter()
            .map_init(counter, rows_of)
            .collect();
        let (parts, mut all) = (parts?, Rows::default());
        let n_entries = parts.iter().map(|part| part.columns.len()).sum();
        all.columns.reserve_exact(n_entries);
        all.values.reserve_exact(n_entries);
        for part in parts {
            all.lengths.extend(part.lengths);
            all.columns.extend(part.columns);
            all.values.extend(part.values);
            all.known.extend(part.known);
        }
        Ok(all)
    }

    #[inline]
    fn position(&self, hash: u64) -> Option<u32> {
        let bucket = (hash >> self.shift) as usize;
        (self.starts[bucket]..self.starts[bucket + 1]).find(|&i| self.hashes[i as usize] == hash)
    }
}

/// The buffers in which one thread counts one text after another.
struct Counter<'a> {
    vocabulary: &'a Vocabulary<'a>,
    max_known_idf: f32,
    writer: TermWriter,
    text: String,
    /// The position of each occurrence of a known term, and the hashes of the unknown words.
    found: Vec<u32>,
    unknown: Vec<u64>,
}

impl<'a> Counter<'a> {
    fn new(vocabulary: &'a Vocabulary, max_known_idf: f32) -> Self {
        let (writer, text) = (TermWriter::new(vocabulary.rule), String::new());
        Self {
            vocabulary,
            max_known_idf,
            writer,
            text,
            found: Vec::new(),
            unknown: Vec::new(),
        }
    }

    fn push_row(&mut self, text: &str, rows: &mut Rows) {
        normalize(text, false, &mut self.text);
        let mut known = self.count(false);
        if known < MOSTLY_UNKNOWN && !self.unknown.is_empty() {
            known = self.count(true);
        }
        let (Vocabulary { hashes, idf, .. }, start) = (self.vocabulary, rows.columns.len());
        let kind = |column: u32| (hashes[column as usize] & 3) as usize;
        let mut squares = [0.0; 3];
        for run in self.found.chunk_by(u32::eq) {
            let frequency = if run.len() == 1 {
                1.0
            } else {
                1.0 + (run.len() as f32).ln()
            };
            let weight = frequency * idf[run[0] as usize];
            squares[kind(run[0])] += weight * weight;
            rows.columns.push(run[0]);
            rows.values.push(weight);
        }
        let factors = [0, 1, 2].map(|kind| (KIND_SHARES[kind] / squares[kind]).sqrt());
        let (columns, values) = (&rows.columns[start..], &mut rows.values[start..]);
        values
            .iter_mut()
            .zip(columns)
            .for_each(|(value, &own)| *value *= factors[kind(own)]);
        quantize_to_unit_length(values);
        rows.lengths.push(values.len() as u32);
        rows.known.push(known);
    }

    /// Fills `found` in ascending order, and returns the known share of the text.
    fn count(&mut self, corrects_spelling: bool) -> f32 {
        let Self {
            vocabulary,
            writer,
            found,
            unknown,
            ..
        } = self;
        found.clear();
        unknown.clear();
        writer.restart();
        let is_known = |hash| vocabulary.position(hash).is_some();
        for_each_token(&self.text, |token| {
            let is_misspelt = corrects_spelling && !is_known(hash_word(token.chars()));
            let corrected = is_misspelt
                .then(|| correct_spelling(token, is_known))
                .flatten();
            writer.write(
                corrected.as_deref().unwrap_or(token),
                |term| match vocabulary.position(term) {
                    Some(position) => found.push(position),
                    None if term & 3 == WORD => unknown.push(term),
                    None => {}
                },
            );
        });
        found.sort_unstable();
        unknown.sort_unstable();
        unknown.dedup();
        let (mut known, mut n_unknown) = (0.0, unknown.len() as f32);
        for position in found.chunk_by(u32::eq).map(|run| run[0] as usize) {
            match vocabulary.idf[position] {
                _ if vocabulary.hashes[position] & 3 != WORD => {}
                idf if idf > self.max_known_idf => n_unknown += 1.0,
                idf => known += idf * idf,
            }
        }
        (known / (known + n_unknown * vocabulary.rarest.powi(2)).max(1e-9)).sqrt()
    }
}

fn quantize_to_unit_length(values: &mut [f32]) {
    let step = values.iter().fold(0.0, |most: f32, &own| most.max(own)) / LEVELS;
    values
        .iter_mut()
        .for_each(|value| *value = ((*value / step + 0.5) as u8).max(1).into());
    let norm = values
        .iter()
        .map(|&level| f64::from(level).powi(2))
        .sum::<f64>()
        .sqrt();
    values
        .iter_mut()
        .for_each(|level| *level = (f64::from(*level) / norm) as f32);
}

/// Consecutive runs of texts, each of about the same size.
fn tasks<'a, 'b>(texts: &'a [&'b str]) -> Vec<&'a [&'b str]> {
    let mut size = 0;
    let is_last = |text: &&str| {
        size = size % BYTES_PER_TASK + text.len() + 1;
        size >= BYTES_PER_TASK
    };
    texts.split_inclusive(is_last).collect()
}
