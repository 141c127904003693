//! Texts to TF-IDF rows: Unicode normalisation, word segmentation, and word and character n-grams.
//!
//! A term is known only by its hash, so no strings are built or stored. Saved models depend on the
//! normalisation, the segmentation and the hash. To change any of them, add a rule to [`TermRule`].

mod normalize;
mod terms;
#[cfg(test)]
mod tests;
mod tfidf;
mod words;

pub use terms::TermRule;
pub use tfidf::{Rows, Vocabulary, count_documents};
pub use words::split_words;
